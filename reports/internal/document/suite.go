package document

import (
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
		suite.Cases = append(suite.Cases, Case{Finding: newFinding(f, join(" in ", findingTitle(f), f.Source))})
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
		suite.Cases = append(suite.Cases, Case{Finding: e.own, SkipAs: textIf(e.status != Pass, e.label)})
	}
	return suite
}
