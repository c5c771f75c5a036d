package survey

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/workloads"
)

// recorded has the latest answer and cost of each call, and all else of a survey's rows.
type recorded struct {
	sync.Mutex
	answers    map[string]record.CallAnswer
	costs      map[string]record.CallCost
	costsByGPU map[string]int
	faults     []record.CallFault
	cuts       []string
}

func newRecorded() *recorded {
	return &recorded{
		answers:    map[string]record.CallAnswer{},
		costs:      map[string]record.CallCost{},
		costsByGPU: map[string]int{},
	}
}

func (r *recorded) add(row record.Row) {
	r.Lock()
	defer r.Unlock()
	switch s := row.Survey; {
	case s.Answer != nil:
		r.answers[s.Answer.Call] = *s.Answer
	case s.Cost != nil:
		r.costs[s.Cost.Call] = *s.Cost
		r.costsByGPU[s.Cost.GPU]++
	case s.Fault != nil:
		r.faults = append(r.faults, *s.Fault)
	case s.End != nil:
		r.cuts = append(r.cuts, s.End.Cut)
	}
}

const (
	forever = time.Hour
	// allLeak is the name of no function, and makes every call keep memory.
	allLeak = "all leak"
)

// playChild answers tasks as a child would whose functions take these times.
func playChild(conn net.Conn, leaks bool, takes func(function string) time.Duration) {
	tasks := make(chan task)
	ended := make(chan struct{})
	go func() {
		defer close(tasks)
		defer close(ended)
		for decoder := json.NewDecoder(conn); ; {
			var t task
			if decoder.Decode(&t) != nil {
				return
			}
			tasks <- t
		}
	}()
	send := func(r reply) { _ = json.NewEncoder(conn).Encode(r) }
	wait := func(d time.Duration) {
		select {
		case <-time.After(d):
		case <-ended:
		}
	}
	spend := func(d time.Duration) {
		if d > time.Second {
			wait(time.Second)
			send(reply{Stuck: true})
			d -= time.Second
		}
		wait(d)
	}
	for t := range tasks {
		name := loadTable().Functions[t.Function].Name
		send(reply{Preparing: initFunction})
		spend(takes(initFunction))
		send(reply{Calling: true})
		spend(takes(name))
		if t.Repeat == 0 {
			send(reply{Answer: &record.CallAnswer{Call: name, GPU: t.GPU, Micros: micros(takes(name))}})
			continue
		}
		wait(max(t.Repeat, (leastRepeats-1)*takes(name)))
		round := record.CallRound{Calls: 1}
		if leaks {
			round.Heap = 32
		}
		send(reply{Cost: &record.CallCost{Call: name, GPU: t.GPU, Rounds: []record.CallRound{round}}})
	}
}

// surveyOfEight surveys eight GPUs from two vantages. Each call takes 10 µs, but for those whose names start with slow.
func surveyOfEight(slow string, takes time.Duration) *recorded {
	seen := newRecorded()
	start := func(context.Context, workloads.Process) (io.ReadWriteCloser, error) {
		ours, theirs := net.Pipe()
		go playChild(theirs, slow == allLeak, func(function string) time.Duration {
			if strings.HasPrefix(function, slow) {
				return takes
			}
			return 10 * time.Microsecond
		})
		return ours, nil
	}
	Run(context.Background(), Config{
		Start:    start,
		Vantages: []Vantage{{Name: record.Host}, {Name: record.Inside}},
		GPUs:     strings.Fields("a b c d e f g h"),
		Repeat:   10 * time.Millisecond,
		Append:   seen.add,
	})
	Expect(bubble.Now()).To(BeNumerically("<", 30))
	return seen
}

var _ = Describe("a survey, which ends within 30 s,", func() {
	bubble.It("is whole though every call seems to leak", func() {
		seen := surveyOfEight(allLeak, 0)
		Expect(seen.costs).To(HaveLen(len(loadTable().Functions)))
		Expect(seen.cuts).To(ConsistOf("", ""))
	})

	bubble.It("repeats the calls on every GPU", func() {
		byGPU := surveyOfEight("nvmlDeviceGetInforomConfigurationChecksum", 70*time.Millisecond).costsByGPU
		Expect(byGPU["h"]).To(And(Equal(byGPU["a"]), BeNumerically(">", 500)))
	})

	bubble.It("blames each call that hangs, and makes the rest", func() {
		seen := surveyOfEight("nvmlDeviceGetComputeRunningProcesses", forever)
		Expect(seen.faults).To(And(HaveLen(2*3), HaveEach(And(
			HaveField("Hung", true), HaveField("Call", ContainSubstring("ComputeRunningProcesses"))))))
		Expect(seen.costs).To(HaveLen(len(loadTable().Functions) - 3))
		Expect(seen.cuts).To(ConsistOf("", ""))
	})

	bubble.It("takes a call of 5 s for slow, and does not repeat it", func() {
		seen := surveyOfEight("nvmlDeviceGetSerial", 5*time.Second)
		Expect(seen.faults).To(BeEmpty())
		Expect(seen.answers["nvmlDeviceGetSerial"].Micros).To(Equal(5e6))
		Expect(seen.costs).NotTo(HaveKey("nvmlDeviceGetSerial"))
		Expect(seen.cuts).To(ConsistOf("", ""))
	})

	bubble.It("blames no other call when NVML hangs as it starts", func() {
		seen := surveyOfEight(initFunction, forever)
		Expect(seen.faults).To(ConsistOf(HaveField("Call", initFunction), HaveField("Call", initFunction)))
		Expect(seen.cuts).To(HaveEach(ContainSubstring(initFunction)))
	})

	bubble.It("says that the time ran out when every call is slow", func() {
		Expect(surveyOfEight("nvmlDevice", 100*time.Millisecond).cuts).To(ConsistOf(outOfTime, outOfTime))
	})
})
