package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unique"

	"github.com/gpusoak/gpusoak/harness/internal/across/compare"
	"github.com/gpusoak/gpusoak/harness/result"
)

// A survey is ten times the size of all else that a fleet keeps of a node, and most nodes
// give the same answers. So a fleet stores each set of answers once.

// answerOf keeps only the kind of an answer.
func answerOf(o *result.CallOutcome) *result.CallOutcome {
	if o == nil {
		return nil
	}
	return &result.CallOutcome{Answer: o.Answer, FailsOn: o.FailsOn, Lacks: o.Lacks, Fields: o.Fields}
}

// answerKey is equal for outcomes with the same kind of answer.
func answerKey(o *result.CallOutcome) string {
	switch {
	case o == nil:
		return ""
	case len(o.FailsOn)+len(o.Lacks)+len(o.Fields) == 0:
		return o.Answer
	}
	return fmt.Sprint(o.Answer, o.FailsOn, o.Lacks, o.Fields)
}

// keepsLatency reports whether a node keeps its own figure for a call: one that is slow, or was not repeated.
func keepsLatency(o *result.CallOutcome) bool {
	return o != nil && (o.Unrepeated || o.MedianSeconds >= compare.QuickCallSeconds)
}

// briefSurvey keeps the kinds of answer, and the latency of calls that are not quick. Equal outcomes are shared.
func briefSurvey(s *result.Survey) *result.Survey {
	if s == nil {
		return nil
	}
	shared := map[string]*result.CallOutcome{}
	shorten := func(o *result.CallOutcome) *result.CallOutcome {
		brief := answerOf(o)
		if keepsLatency(o) {
			brief.Unrepeated = o.Unrepeated
			brief.MedianSeconds = o.MedianSeconds
			return brief
		}
		key := answerKey(o)
		shared[key] = cmp.Or(shared[key], brief)
		return shared[key]
	}
	brief := &result.Survey{Root: s.Root, Calls: make([]result.Call, len(s.Calls))}
	for i, call := range s.Calls {
		name := unique.Make(call.Name).Value()
		brief.Calls[i] = result.Call{Name: name, Host: shorten(call.Host), Container: shorten(call.Container)}
	}
	return brief
}

// surveyOf is nil for a node that has none.
func surveyOf(n *result.FleetNode) *result.Survey {
	if !hasResult(n) {
		return nil
	}
	return compare.SurveyOf(n.Result)
}

// setSurvey leaves the node's former result as it is.
func setSurvey(n *result.FleetNode, s *result.Survey) {
	r := *n.Result
	driver := *r.Driver
	driver.Survey = s
	r.Driver = &driver
	n.Result = &r
}

// packSurveys moves the nodes' answers to the fleet, and leaves each node its slow calls.
func packSurveys(f *result.Fleet) {
	places := map[string]int{}
	for i := range f.Nodes {
		n := &f.Nodes[i]
		s := surveyOf(n)
		if s == nil {
			continue
		}
		var key strings.Builder
		slow := &result.Survey{Root: s.Root, Calls: []result.Call{}}
		for _, call := range s.Calls {
			key.WriteString(call.Name + "\n" + answerKey(call.Host) + "\n" + answerKey(call.Container) + "\n")
			if keepsLatency(call.Host) || keepsLatency(call.Container) {
				slow.Calls = append(slow.Calls, call)
			}
		}
		if places[key.String()] == 0 {
			f.Surveys = append(f.Surveys, answersOf(s))
			places[key.String()] = len(f.Surveys)
		}
		n.Survey = places[key.String()]
		setSurvey(n, slow)
	}
}

func answersOf(s *result.Survey) result.Survey {
	answers := result.Survey{Calls: make([]result.Call, len(s.Calls))}
	for i, call := range s.Calls {
		answers.Calls[i] = result.Call{Name: call.Name, Host: answerOf(call.Host), Container: answerOf(call.Container)}
	}
	return answers
}

// unpackSurveys gives a copy of a fleet in which each node has its whole survey.
func unpackSurveys(packed *result.Fleet) *result.Fleet {
	f := *packed
	f.Surveys = nil
	f.Nodes = slices.Clone(f.Nodes)
	for i := range f.Nodes {
		n := &f.Nodes[i]
		own := surveyOf(n)
		place := n.Survey
		n.Survey = 0
		if own == nil || place < 1 || place > len(packed.Surveys) {
			continue
		}
		slow := map[string]result.Call{}
		for _, call := range own.Calls {
			slow[call.Name] = call
		}
		whole := &result.Survey{Root: own.Root}
		for _, call := range packed.Surveys[place-1].Calls {
			whole.Calls = append(whole.Calls, cmp.Or(slow[call.Name], call))
		}
		setSurvey(n, whole)
	}
	return &f
}
