package checks

import (
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

func init() { register(catalog.NVMLCallsCheck, newNVMLCalls) }

const (
	// leastWorkingCalls must work on each GPU. The oldest and plainest cards answer several times as many.
	leastWorkingCalls = 20
	// slowCallMicros is how slow a call may be for its not being repeated to be excused.
	slowCallMicros = 10_000

	checkTheContainer = "If driver-health names no cause, check how the container gets the GPU, " +
		"and any preloaded library."
	reportToNVIDIA = "Run it on another driver version, and report the call to NVIDIA; " +
		"until then, keep monitors from making it."
)

// brokenStatuses say that the driver is out of order, and not that it declines a question.
var brokenStatuses = []record.CallStatus{
	"UNKNOWN", "UNINITIALIZED", "DRIVER_NOT_LOADED", "TIMEOUT", "IRQ_ISSUE", "RESET_REQUIRED",
	"LIB_RM_VERSION_MISMATCH", "MEMORY", "INSUFFICIENT_RESOURCES", "GPU_NOT_FOUND", record.StatusGPULost,
}

// nvmlCalls judges the survey of NVML's read-only functions. Each vantage has a
// finding, and so has each call that fails.
type nvmlCalls struct {
	run     *state.Run
	surveys map[string]*survey // by vantage
}

func newNVMLCalls(run *state.Run) check {
	c := &nvmlCalls{run: run, surveys: map[string]*survey{}}
	for _, vantage := range record.SurveyedVantages(run.Header().Vantages) {
		c.surveys[vantage] = &survey{isHost: vantage == record.Host, calls: map[string]*surveyedCall{}}
	}
	return c
}

func (c *nvmlCalls) observe(row *record.Row, _ *state.Poll) {
	if row.Survey != nil && c.surveys[row.Survey.Vantage] != nil {
		c.surveys[row.Survey.Vantage].add(row.Survey)
	}
}

func (c *nvmlCalls) report() report {
	var out report
	vantages := record.SurveyedVantages(c.run.Header().Vantages)
	failing := c.callFindings(vantages)
	for _, vantage := range vantages {
		if hadVantage(c.run, vantage) {
			out.findings = append(out.findings, c.vantageFinding(vantage, len(failing)))
		} else {
			out.findings = append(out.findings, notJudged(catalog.NVMLCallsCheck, vantage, noContainers))
		}
	}
	out.findings = append(out.findings, failing...)
	if described := c.describe(vantages); len(described.Calls) > 0 {
		out.driver = &result.Driver{Survey: described}
	}
	return out
}

// callFindings has one for each call that fails. What it does from both vantages is said once.
func (c *nvmlCalls) callFindings(vantages []string) (findings []result.Finding) {
	for _, name := range c.callNames(vantages) {
		var e evidence
		for _, vantage := range vantages {
			for _, f := range c.surveys[vantage].faultsOf(name, c.gpuName) {
				e.fail(f.kind, fmt.Sprintf("%s, %s %s.", atVantage(vantage), name, f.sentence), f.next)
			}
		}
		if len(e.faults) > 0 {
			findings = append(findings, e.finding(catalog.NVMLCallsCheck, name, "", reason{}))
		}
	}
	return findings
}

func (c *nvmlCalls) callNames(vantages []string) (names []string) {
	for _, vantage := range vantages {
		for name := range c.surveys[vantage].calls {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// vantageFinding is on the survey as a whole, and on faults that are not those of one call.
func (c *nvmlCalls) vantageFinding(vantage string, failingCalls int) result.Finding {
	s := c.surveys[vantage]
	e := evidence{judged: len(s.calls), blocker: c.whyNotWhole(s)}
	where := atVantage(vantage)
	for _, gpu := range c.run.Header().Node.GPUs {
		lost := s.namesWhere(func(call *surveyedCall) bool { return call.gave(record.StatusGPULost, gpu.UUID) })
		if len(lost) > 0 {
			const format = "%s, %s answered %s with GPU_IS_LOST."
			sentence := fmt.Sprintf(format, where, c.gpuName(gpu.UUID), words.Count(len(lost), "call"))
			e.fail("lost "+gpu.UUID, sentence, recoverTheGPU)
		}
	}
	if broken, status := s.brokenUnlike(c.surveys[record.Host]); len(broken) > 0 {
		const format = "%s, NVML fails %s that it answers on the host, with errors such as %s: %s."
		e.fail("container", fmt.Sprintf(format, where, words.Count(len(broken), "call"), status,
			words.Some(broken, mostNamed)), checkTheContainer)
	}

	working := len(s.namesWhere((*surveyedCall).works))
	const format = "%s, %d of %s work. "
	passed := fmt.Sprintf(format, where, working, words.Count(len(s.calls), "call"))
	if failingCalls > 0 {
		passed += "None but the " + words.Count(failingCalls, "call") + " with a finding "
	} else {
		passed += "None "
	}
	passed += "was seen to hang, crash, leak or give a value that cannot be true."
	f := e.finding(catalog.NVMLCallsCheck, vantage, passed, reason{"no call was recorded", seeEvents})
	if names := s.namesWhere((*surveyedCall).partlyRepeated); len(names) > 0 && f.Verdict == result.Pass {
		f.Notes = append(f.Notes, "There was no time to repeat these on every GPU, and so to check them for leaks: "+
			words.Some(names, mostNamed)+".")
	}
	return f
}

// whyNotWhole gives a reason if the survey cannot support a pass.
func (c *nvmlCalls) whyNotWhole(s *survey) reason {
	switch {
	case s.end == nil:
		return reason{"the calls, which come after the last phase, were not all made", "Let the run finish."}
	case s.end.Cut != "":
		const next = "See the other findings, or run it on a quieter node."
		return reason{"not every call was made, as " + s.end.Cut, next}
	}
	for _, gpu := range c.run.Header().Node.GPUs {
		working := s.namesWhere(func(call *surveyedCall) bool { return call.gave(record.StatusSuccess, gpu.UUID) })
		if len(working) < leastWorkingCalls {
			why := fmt.Sprintf("only %s worked on %s", words.Count(len(working), "call"), c.gpuName(gpu.UUID))
			return reason{why, "The report's table of NVML's calls has their errors."}
		}
	}
	if unmeasured := s.namesWhere((*surveyedCall).unmeasured); len(unmeasured) > 0 {
		return reason{"there was no time to repeat " + words.Some(unmeasured, mostNamed), "Run it on a quieter node."}
	}
	if len(s.namesWhere((*surveyedCall).heapUnknown)) > 0 {
		return reason{
			"a preloaded library replaces malloc, so what the calls keep could not be measured",
			"Run it without that library.",
		}
	}
	return reason{}
}

func (c *nvmlCalls) gpuIndex(uuid string) int {
	for _, gpu := range c.run.Header().Node.GPUs {
		if gpu.UUID == uuid {
			return gpu.Index
		}
	}
	return -1
}

func (c *nvmlCalls) gpuName(uuid string) string { return fmt.Sprintf("GPU %d", c.gpuIndex(uuid)) }
