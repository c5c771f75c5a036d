package checks_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

// fakeSurvey is a run whose surveys have 30 sound calls, and the rows that a spec adds to each.
type fakeSurvey struct {
	*run
	extra map[string][]record.Survey // by vantage
	end   *record.SurveyEnd
}

func (s *fakeSurvey) at(vantage string, rows ...record.Survey) *fakeSurvey {
	s.extra[vantage] = append(s.extra[vantage], rows...)
	return s
}

func (s *fakeSurvey) made() *run {
	for _, vantage := range record.SurveyedVantages(s.header.Vantages) {
		rows := []record.Survey{{Start: &record.SurveyStart{}}}
		for i := range 30 {
			rows = append(rows, answering(fmt.Sprint("nvmlSound", i), record.StatusSuccess)...)
		}
		rows = append(rows, s.extra[vantage]...)
		for _, row := range append(rows, record.Survey{End: s.end}) {
			row.Vantage = vantage
			s.add(record.Row{Survey: &row})
		}
	}
	return s.run
}

func answering(call string, status record.CallStatus, values ...record.CallValue) []record.Survey {
	return []record.Survey{
		{Answer: &record.CallAnswer{Call: call, GPU: gpu0, Status: status, Micros: 5, Values: values}},
		{Cost: &record.CallCost{Call: call, GPU: gpu0, Calls: 800, Micros: 4, Rounds: roundsKeeping(0, 0, 0)}},
	}
}

func roundsKeeping(bytes ...int64) (rounds []record.CallRound) {
	for i, kept := range bytes {
		rounds = append(rounds, record.CallRound{Calls: 100 << i, Heap: kept})
	}
	return rounds
}

func valued(name string, n float64) record.CallValue { return record.CallValue{Name: name, Number: n} }

var _ = Describe("nvml-calls", func() {
	const call = "nvmlDeviceGetSerial"
	var s *fakeSurvey
	BeforeEach(func() {
		r := newRun(catalog.NVMLCallsCheck).withVantages(record.Inside, record.Neighbour)
		s = &fakeSurvey{run: r, extra: map[string][]record.Survey{}, end: &record.SurveyEnd{}}
	})
	costing := func(cost record.CallCost) *run {
		cost.Call = call
		cost.GPU = gpu0
		cost.Calls = 800
		return s.at(record.Host, append(answering(call, record.StatusSuccess), record.Survey{Cost: &cost})...).made()
	}

	It("passes calls that are declined, or fail as they do on a healthy driver", func() {
		for _, vantage := range []string{record.Host, record.Inside} {
			s.at(vantage, answering("nvmlFan", record.StatusNotSupported)...)
			s.at(vantage, answering("nvmlCert", "UNKNOWN")...)
		}
		Expect(s.made().judge().Findings).To(HaveExactElements(passWith("On the host, 30 of 32"), passWith("Inside")))
	})

	It("gives a call that hangs or crashes a finding of its own, once for both vantages", func() {
		hang := record.Survey{Fault: &record.CallFault{Call: call, GPU: gpu0, Hung: true, Text: "8 s"}}
		crash := record.Survey{Fault: &record.CallFault{Call: "nvmlOther", Text: "SIGSEGV"}}
		r := s.at(record.Host, hang).at(record.Inside, hang, crash).made()
		Expect(r.findingOn(call)).To(
			And(failWith("On the host, "+call+" hung on GPU 0"), HaveField("Details", BeEmpty())))
		Expect(r.findingOn("nvmlOther")).To(failWith("Inside the workers' container", "crashed: SIGSEGV"))
		Expect(r.findingOn(record.Host)).To(passWith("None but the 2 calls"))
	})

	DescribeTable("of the heap that three rounds keep", func(first, middle, last int, want result.Verdict) {
		r := costing(record.CallCost{Rounds: roundsKeeping(int64(first), int64(middle), int64(last))})
		Expect(r.judge().Verdict).To(Equal(want))
	},
		Entry("fails so much for each call", 3200, 6400, 12800, result.Fail),
		Entry("fails a block for every hundredth call", 96, 192, 384, result.Fail),
		Entry("passes a cache that filled", 3200, 6400, 0, result.Pass),
		Entry("passes a cache that filled in the last round", 3200, 6400, 1000, result.Pass),
		Entry("passes one late allocation", 0, 0, 1<<20, result.Pass),
		Entry("passes malloc's own cache", 32, 64, 128, result.Pass),
	)

	It("says what a call keeps", func() {
		rounds := roundsKeeping(3200, 6400, 12800)
		for i := range rounds {
			rounds[i].Descriptors = rounds[i].Calls / 2
		}
		Expect(costing(record.CallCost{Rounds: rounds}).findingOn(call)).To(
			And(failWith("32 B for each call"), haveDetail("descriptors on GPU 0: it kept 0.5 for each call")))
	})

	It("fails a call that breaks as it is repeated", func() {
		Expect(costing(record.CallCost{Changed: 300, ChangedTo: "UNKNOWN"}).findingOn(call)).To(failWith("300 of 800"))
	})

	DescribeTable("of a call that then finds nothing", func(lookup bool, want result.Verdict) {
		rows := answering(call, record.StatusSuccess)
		rows[0].Answer.Lookup = lookup
		rows[1].Cost.Changed = 300
		rows[1].Cost.ChangedTo = record.StatusNotFound
		Expect(s.at(record.Host, rows...).made().judge().Verdict).To(Equal(want))
	},
		Entry("passes one for samples", true, result.Pass),
		Entry("fails any other", false, result.Fail),
	)

	It("fails a value that goes wrong later, and a leak on the second GPU alone", func() {
		const rates = "nvmlDeviceGetUtilizationRates"
		s.header.Node.GPUs = append(s.header.Node.GPUs, result.GPU{UUID: "GPU-1", Index: 1})
		second := answering(rates, record.StatusSuccess, valued("gpu", 5))
		second[0].Answer.GPU = "GPU-1"
		second[1].Cost.GPU = "GPU-1"
		second[1].Cost.Rounds = roundsKeeping(3200, 6400, 12800)
		second[1].Cost.Values = []record.CallValue{valued("gpu", 5000)}
		s.at(record.Host, answering(rates, record.StatusSuccess)...).at(record.Host, second...)
		Expect(s.made().findingOn(rates)).To(And(failWith("leaks native heap on GPU 1"), haveDetail("gpu is 5000")))
	})

	DescribeTable("fails an error that no sound driver gives", func(name string, status record.CallStatus) {
		Expect(s.at(record.Host, answering(name, status)...).made().findingOn(name)).To(failWith(string(status)))
	},
		Entry(nil, "nvmlDeviceGetPowerUsage", record.CallStatus("UNKNOWN")),
		Entry(nil, "nvmlDeviceValidateInforom", record.CallStatus("CORRUPTED_INFOROM")),
	)

	DescribeTable("fails a value that cannot be true", func(name, phrase string, values ...record.CallValue) {
		s.at(record.Host, answering(name, record.StatusSuccess, values...)...)
		limits := "nvmlDeviceGetPowerManagementLimitConstraints"
		s.at(record.Host, answering(limits, record.StatusSuccess, valued("maxLimit", 80_000))...)
		Expect(s.made().findingOn(name)).To(failWith("cannot be true on GPU 0", phrase))
	},
		Entry(nil, "nvmlDeviceGetUtilizationRates", "gpu is 101", valued("gpu", 101)),
		Entry(nil, "nvmlDeviceGetTemperature(TEMPERATURE_GPU)", "temp is 511", valued("temp", 511)),
		Entry(nil, "nvmlDeviceGetPowerUsage", "power is 590000", valued("power", 590_000)),
		Entry(nil, "nvmlDeviceGetMemoryInfo_v2", "do not add up",
			valued("total", 100), valued("used", 90), valued("free", 90)),
		Entry(nil, "nvmlDeviceGetEccMode", "neither",
			record.CallValue{Name: "current", Kind: record.SwitchValue, Number: 7}),
		Entry(nil, "nvmlDeviceGetName", `name is "\x01"`,
			record.CallValue{Name: "name", Kind: record.TextValue, Text: "\x01"}),
	)

	It("passes a value that is not available, and a reading of zero, and says that they are lacking", func() {
		unavailable := record.CallValue{Name: "used", Kind: record.UnavailableValue}
		memory := answering("nvmlDeviceGetMemoryInfo", record.StatusSuccess, valued("total", 9), unavailable)
		s.at(record.Host, memory...)
		s.at(record.Host, answering("nvmlDeviceGetPowerUsage", record.StatusSuccess, valued("power", 0))...)
		judged := s.made().judge()
		Expect(judged.Verdict).To(Equal(result.Pass))
		Expect(judged.Driver.Survey.Calls[0].Host.Lacks).To(ConsistOf("used"))
		Expect(judged.Driver.Survey.Calls[1].Host.Lacks).To(ConsistOf("power"))
	})

	It("says on which GPU a call does not work", func() {
		s.header.Node.GPUs = append(s.header.Node.GPUs, result.GPU{UUID: "GPU-1", Index: 1})
		declined := record.Survey{
			Answer: &record.CallAnswer{Call: call, GPU: "GPU-1", Status: record.StatusNotSupported},
		}
		r := s.at(record.Host, append(answering(call, record.StatusSuccess), declined)...).made()
		Expect(r.judge().Driver.Survey.Calls[0].Host).To(
			And(HaveField("Answer", "NOT_SUPPORTED"), HaveField("FailsOn", ConsistOf(1))))
		Expect(r.findingOn(record.Host)).To(beInconclusive("only 0 calls worked on GPU 1"))
	})

	It("fails a lost GPU", func() {
		Expect(s.at(record.Host, answering(call, record.StatusGPULost)...).made().findingOn(record.Host)).To(
			failWith("GPU 0", "GPU_IS_LOST"))
	})

	It("does not blame a GPU for the loss of its peer", func() {
		lost := record.CallAnswer{Call: call, GPU: gpu0, Peer: "GPU-1", Status: record.StatusGPULost}
		Expect(s.at(record.Host, record.Survey{Answer: &lost}).made().findingOn(record.Host)).To(passWith())
	})

	DescribeTable("of a call that works only on the host", func(status record.CallStatus, want OmegaMatcher) {
		s.at(record.Host, answering(call, record.StatusSuccess)...).at(record.Inside, answering(call, status)...)
		Expect(s.made().findingOn(record.Inside)).To(want)
	},
		Entry("fails an unknown error", record.CallStatus("UNKNOWN"), failWith("UNKNOWN", call)),
		Entry("passes a lack of permission", record.StatusNoPermission, passWith()),
	)

	DescribeTable("is inconclusive", func(spoil func(), phrase string) {
		spoil()
		Expect(s.made().findingOn(record.Host)).To(beInconclusive(phrase))
	},
		Entry("without an end", func() { s.end = nil }, "not all made"),
		Entry("when the time ran out", func() { s.end.Cut = "the time ran out" }, "the time ran out"),
		Entry("when a quick call was not repeated",
			func() { s.at(record.Host, answering(call, record.StatusSuccess)[0]) }, "no time to repeat "+call),
		Entry("when the heap cannot be read",
			func() { s.at(record.Host, record.Survey{Cost: &record.CallCost{Call: call, HeapUnknown: true}}) },
			"malloc"),
	)

	It("passes a threshold of temperature that is a margin below zero", func() {
		margin := answering("nvmlDeviceGetTemperatureThreshold(X)", record.StatusSuccess, valued("temp", 1<<32-7))
		Expect(s.at(record.Host, margin...).made().judge().Verdict).To(Equal(result.Pass))
	})

	It("keeps the polls that wait behind its calls out of the driver's latency", func() {
		s.header.Checks = append(s.header.Checks, catalog.DriverHealthCheck)
		s.wait(second)
		r := s.made().withDriver(func(p *record.Poll) { p.List.Micros = 140_000 }).wait(second)
		Expect(r.judge().Driver.Latency).To(HaveEach(HaveField("MaxSeconds", BeNumerically("<", 0.001))))
	})

	It("names a call that was too slow to repeat", func() {
		slow := record.Survey{Answer: &record.CallAnswer{Call: call, Status: record.StatusSuccess, Micros: 3e6}}
		Expect(s.at(record.Host, slow).made().findingOn(record.Host)).To(And(passWith(), noteThat(call)))
	})
})
