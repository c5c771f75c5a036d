package history_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/across/history"
	s "github.com/gpusoak/gpusoak/harness/internal/across/sample"
	"github.com/gpusoak/gpusoak/harness/result"
)

func TestHistory(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "History")
}

type nights = []result.Entry

// nightly makes a run of each value, a day apart.
func nightly[T any](build func(T) *result.Result, values ...T) nights {
	var all nights
	for i, v := range values {
		r := build(v)
		r.Run.Started = r.Run.Started.AddDate(0, 0, i)
		all = append(all, result.Entry{Path: strconv.Itoa(i), Result: r})
	}
	return all
}

func level(mib float64) *result.Result { return s.Run(s.Steady("a", mib)) }
func leak(perHour float64) *result.Result {
	return s.Run(s.Memory("a", result.Fail, 200, perHour, 0.05))
}
func latency(seconds float64) *result.Result  { return s.Timed(seconds, 500) }
func verdict(v result.Verdict) *result.Result { return s.Run(s.Listed(v)) }

const (
	pass         = result.Pass
	fail         = result.Fail
	inconclusive = result.Inconclusive
)

func simulatedLevel(mib float64) *result.Result { return s.Simulated(level(mib)) }

func changeNewest(all nights, change func(*result.Result)) nights {
	change(all[len(all)-1].Result)
	return all
}

// expectVerdict makes a table's body. Each entry ends with the changes that a report would show.
func expectVerdict(want result.Verdict) func(nights, ...string) {
	return func(all nights, notable ...string) {
		h := history.Of(all, nil)
		Expect(s.Notable(h.Findings)).To(ConsistOf(notable))
		Expect(h.Verdict).To(Equal(want))
	}
}

var _ = DescribeTable("A history fails", expectVerdict(fail),
	Entry("for a new failure", nightly(verdict, pass, pass, fail), "worse pid-listed"),
	Entry("for one that is a night old", nightly(verdict, pass, pass, fail, fail), "worse pid-listed"),
	Entry("for one that is back", nightly(verdict, fail, fail, fail, pass, inconclusive, fail), "worse pid-listed"),
	Entry("for one in the second run ever", nightly(verdict, pass, fail), "worse pid-listed", "unsettled comparable"),
	Entry("for a level that jumps", nightly(level, 200, 204, 450), "worse memory-level"),
	Entry("for one that jumped a night ago", nightly(level, 200, 204, 198, 201, 450, 452), "worse memory-level"),
	Entry("for a jump after one bad night",
		nightly(level, 200, 204, 198, 500, 201, 203, 199, 200, 450), "worse memory-level"),
	Entry("for a gain that is lost", nightly(level, 450, 452, 449, 451, 450, 200, 202, 201, 450), "worse memory-level"),
	Entry("for a faster leak", nightly(leak, 1, 1.05, 0.97, 1.02, 2), "failing leak", "worse leak-rate"),
	Entry("for much slower NVML", nightly(latency, 0.001, 0.0012, 0.0009, 0.02), "worse nvml-latency"),
)

var _ = DescribeTable("A history passes", expectVerdict(pass),
	Entry("for steady nights", nightly(level, 200, 210, 195, 215)),
	Entry("for a jump that has become the rule", nightly(level, 200, 201, 450, 452, 449, 451)),
	Entry("for a level that always varies", nightly(level, 200, 290, 170, 260, 180, 210, 300), "noted memory-level"),
	Entry("for an old failure", nightly(verdict, fail, fail, fail), "failing pid-listed"),
	Entry("for a fix", nightly(verdict, fail, fail, pass), "better pid-listed"),
	Entry("for a leak as fast as ever", nightly(leak, 1, 1.1, 0.9, 1.15), "failing leak"),
	Entry("for a leak whose rate always varies",
		nightly(leak, 1, 2, 0.8, 1.7, 1.1, 2.2), "failing leak", "noted leak-rate"),
	Entry("for a call that is slower by too little to matter", nightly(latency, 0.0001, 0.0001, 0.001)),
)

var _ = DescribeTable("A history is inconclusive", expectVerdict(inconclusive),
	Entry("for one run", nightly(level, 200), "unsettled comparable"),
	Entry("for two", nightly(level, 200, 200), "unsettled comparable"),
	Entry("for two, one of them named twice",
		append(nightly(level, 200, 201), nightly(level, 200, 201)[1]), "unsettled comparable"),
	Entry("when the newest is incomplete",
		changeNewest(nightly(level, 200, 200, 200), func(r *result.Result) { r.Complete = false }),
		"unsettled comparable"),
	Entry("when only the newest is real",
		changeNewest(nightly(simulatedLevel, 200, 200, 450), func(r *result.Result) { r.Simulated = false }),
		"unsettled comparable"),
	Entry("when the newest lost a pass", nightly(verdict, pass, pass, inconclusive), "unsettled pid-listed"),
	Entry("when the runs are too few to put a jump down to chance",
		nightly(level, 200, 260, 450), "unsettled memory-level"),
)

var _ = Describe("A history", func() {
	It("cannot pass beside a run that was not read", func() {
		h := history.Of(nightly(level, 200, 200, 200), []history.Unread{{Path: "torn", Err: errors.New("damaged")}})
		Expect(h.Verdict).To(Equal(inconclusive))
		Expect(h.Findings).To(ContainElement(HaveField("Subject", "torn")))
	})

	It("orders by start, follows a renamed agent, marks releases and leaves out other scenarios", func() {
		all := nightly(level, 200, 201, 900, 202, 203)
		all[0].Result.Findings[0].Subject = "old"
		all[0].Result.Agents[0] = result.Agent{Name: "old", Command: "x"}
		all[2].Result.Run.Scenario = "other"
		all[3].Result.Agents[0].Version = "2"
		all[4].Result.Agents[0].Version = "2"
		all[4].Result.Node.Driver = "580"
		slices.Reverse(all)
		h := history.Of(all, nil)
		Expect(h.Runs).To(HaveExactElements(
			HaveField("Path", "0"),
			HaveField("Differences", ConsistOf(result.Difference{Fact: "a command", Old: "x"})),
			HaveField("LeftOut", "another scenario: other"),
			HaveField("Differences", ConsistOf(result.Difference{Fact: "a version", New: "2"})),
			HaveField("Differences", ConsistOf(result.Difference{Fact: "driver", Old: "570.172.08", New: "580"})),
		))
		Expect(h.Tracks).To(ConsistOf(HaveField("Points", HaveExactElements(
			HaveField("Run", 0), HaveField("Run", 1), HaveField("Run", 3), HaveField("Run", 4)))))
	})
})

var _ = Describe("Seeded nights", func() {
	const (
		teams  = 100
		length = 40
	)
	// night has a healthy agent, a known leak that moves by more than its own
	// interval, and a call whose time is often half or twice the usual.
	night := func(random *rand.Rand, jump, speedUp, slowDown float64) *result.Result {
		about := func(v, share float64) float64 { return v * math.Exp(share*random.NormFloat64()) }
		healthy := s.Memory("a", pass, about(200*jump, 0.05), 0.02*random.NormFloat64(), 0.05)
		leaking := s.Memory("b", fail, about(80, 0.05), about(speedUp, 0.1), 0.05)
		r := s.Run(healthy, leaking)
		r.Driver = s.Timed(about(0.001*slowDown, 0.3), 500).Driver
		return r
	}
	// series changes by the factors on its last night.
	series := func(team uint64, jump, speedUp, slowDown float64) nights {
		random := rand.New(rand.NewPCG(1, team))
		left := length
		return nightly(func(int) *result.Result {
			left--
			if left > 0 {
				return night(random, 1, 1, 1)
			}
			return night(random, jump, speedUp, slowDown)
		}, make([]int, length)...)
	}

	It("almost never alarm when nothing changes", func() {
		counts := map[result.Verdict]int{}
		for team := range uint64(teams) {
			all := series(team, 1, 1, 1)
			for n := 3; n <= length; n++ {
				counts[history.Of(all[:n], nil).Verdict]++
			}
		}
		AddReportEntry("verdicts", counts)
		Expect(counts[fail]).To(BeNumerically("<=", 3), "of 3,800 nights")
		Expect(counts[pass]).To(BeNumerically(">=", 3780))
	})

	DescribeTable("alarm on the night of a change", func(jump, speedUp, slowDown float64) {
		caught := 0
		for team := range uint64(teams) {
			if history.Of(series(team, jump, speedUp, slowDown), nil).Verdict == fail {
				caught++
			}
		}
		AddReportEntry("caught", caught)
		Expect(caught).To(BeNumerically(">=", 97))
	},
		Entry("from 200 to 450 MiB", 2.25, 1.0, 1.0),
		Entry("to a leak 2.5 times as fast", 1.0, 2.5, 1.0),
		Entry("to calls ten times as slow", 1.0, 1.0, 10.0),
	)
})
