package document

import (
	"slices"
	"strconv"

	"github.com/gpusoak/gpusoak/harness/result"
)

// Suite is a report as test cases. Unlike the sections, it leaves no finding out.
type Suite struct {
	Simulated bool
	// Properties are for programs, and Facts for people.
	Properties []Fact
	Facts      Facts
	// Run and Host say when and where. They are empty unless the report is of one run.
	Run  *result.Run
	Host string

	Cases  []Case
	Unread []File
}

// Case is a finding, with the status of its own verdict.
type Case struct {
	Finding
	// SkipAs is set when a passing verdict must not look like a pass. It says why, as
	// in "still failing": that is no failure of a comparison, and no success either.
	SkipAs string
	// judged is what it was made from.
	judged result.Finding
}

// ApplyGate makes the suite agree with an exit code that a gate decided. It adds the gate's own
// finding, and skips the cases that would fail although counts does not take them.
func (s *Suite) ApplyGate(gate result.Finding, counts func(result.Finding) bool) {
	for i := range s.Cases {
		c := &s.Cases[i]
		if (c.Status == Fail || c.Status == Inconclusive) && !counts(c.judged) {
			c.SkipAs = "not counted (" + c.Status.String() + ")"
			c.Status = Pass
		}
	}
	s.Cases = slices.Insert(s.Cases, 0, Case{Finding: newFinding(gate, gate.Subject), judged: gate})
	s.Properties = append(s.Properties, Fact{"gate", string(gate.Verdict)})
}

func runSuite(r *result.Result) Suite {
	suite := Suite{
		Simulated: r.Simulated,
		Properties: []Fact{
			{"verdict", string(r.Verdict)},
			{"complete", strconv.FormatBool(r.Complete)},
			{"provisional", strconv.FormatBool(r.Provisional)},
			{"simulated", strconv.FormatBool(r.Simulated)},
		},
		Facts:  runFacts(r),
		Run:    r.Run,
		Host:   nodeOf(r).Host,
		Unread: unreadFiles(r),
	}
	if r.Run != nil {
		suite.Properties = append(suite.Properties, Fact{"rerun", r.Run.Rerun})
	}
	for _, f := range byUrgency(r.Findings) {
		title := join(" in ", findingTitle(f), f.Source)
		suite.Cases = append(suite.Cases, Case{Finding: newFinding(f, title), judged: f})
	}
	return suite
}

func (m multiRun) suite() Suite {
	suite := Suite{
		Simulated: m.simulated,
		Properties: []Fact{
			{"verdict", m.status.String()},
			{"simulated", strconv.FormatBool(m.simulated)},
		},
		Facts: m.facts,
	}
	for _, e := range m.entries {
		skipAs := textIf(e.status != Pass, e.label)
		suite.Cases = append(suite.Cases, Case{Finding: e.own, SkipAs: skipAs, judged: e.judged})
	}
	return suite
}
