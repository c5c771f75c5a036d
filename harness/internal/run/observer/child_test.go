package observer

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing/synctest"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
)

var _ = Describe("the child", func() {
	bubble.It("reports one slow call by the ticks that it spans, and not many calls of one name", func() {
		var output bytes.Buffer
		c := &child{output: json.NewEncoder(&output)}
		ticks := make(chan time.Time)
		defer close(ticks)
		go c.reportStuckCalls(ticks)
		tick := func() {
			ticks <- time.Now()
			synctest.Wait()
		}
		for range 3 {
			c.timed("quick", tick)
		}
		c.timed("slow", func() {
			tick()
			time.Sleep(time.Hour) // the process is stopped, and so gets no ticks
			tick()
			tick()
		})
		Expect(strings.Fields(output.String())).To(HaveExactElements(
			`{"Stuck":{"Call":"slow","Seconds":1}}`, `{"Stuck":{"Call":"slow","Seconds":2}}`))
	})
})

// sampledGPU answers each request for utilization in the same way.
type sampledGPU struct {
	nvml.Device
	samples []nvml.ProcessUtilizationSample
	status  nvml.Return
}

func (g sampledGPU) GetProcessUtilization(uint64) ([]nvml.ProcessUtilizationSample, nvml.Return) {
	return g.samples, g.status
}

var _ = Describe("utilization samples", func() {
	const second = uint64(1e6)
	var gpu *device

	// read polls at that many seconds of the wall clock.
	read := func(seconds int64, status nvml.Return, samples ...nvml.ProcessUtilizationSample) (poll record.Poll) {
		gpu.handle = sampledGPU{samples: samples, status: status}
		want := status
		if status == nvml.ERROR_NOT_FOUND {
			want = nvml.SUCCESS // having no samples is no error
		}
		Expect(gpu.readSamples(&poll, time.Unix(seconds, 0))).To(Equal(want))
		return poll
	}
	stamped := func(seconds uint64) nvml.ProcessUtilizationSample {
		return nvml.ProcessUtilizationSample{Pid: 7, TimeStamp: seconds * second, SmUtil: 50}
	}

	BeforeEach(func() { gpu = &device{} })

	It("are asked for from the start, and then from the newest seen", func() {
		poll := read(100, nvml.SUCCESS, stamped(101), nvml.ProcessUtilizationSample{})
		Expect(poll.Since).To(Equal(100 * second))
		Expect(poll.Samples).To(Equal([]record.Sample{{PID: 7, Stamp: 101 * second, SM: 50}}))
		Expect(read(102, nvml.SUCCESS).Since).To(Equal(101 * second))
	})

	It("are asked for from the new time when the wall clock is set back", func() {
		read(100, nvml.SUCCESS, stamped(100))
		Expect(read(40, nvml.SUCCESS).Since).To(Equal(40 * second))
	})

	It("are not asked for over a long quiet time", func() {
		read(100, nvml.ERROR_NOT_FOUND)
		read(200, nvml.ERROR_NOT_FOUND)
		Expect(read(201, nvml.SUCCESS).Since).To(Equal(199 * second))
	})

	It("are dropped when they come with an error", func() {
		Expect(read(100, nvml.ERROR_UNKNOWN, stamped(100)).Samples).To(BeEmpty())
	})
})
