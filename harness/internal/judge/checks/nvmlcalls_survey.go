package checks

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	// These bound the memory for a record that is not gpusoak's own.
	mostSurveyedCalls = 2000
	mostSurveyedGPUs  = 64
)

// survey is the calls from one vantage.
type survey struct {
	isHost bool
	start  record.SurveyStart
	end    *record.SurveyEnd
	calls  map[string]*surveyedCall
}

type surveyedCall struct {
	answers []record.CallAnswer // one for each GPU
	costs   []record.CallCost   // the latest on each GPU
	fault   *record.CallFault
}

func (s *survey) add(row *record.Survey) {
	switch {
	case row.Start != nil:
		// A resumed run makes the calls again. What hung or crashed before still counts.
		s.start = *row.Start
		s.end = nil
		for _, call := range s.calls {
			*call = surveyedCall{fault: call.fault}
		}
	case row.Answer != nil:
		if call := s.named(row.Answer.Call); len(call.answers) < mostSurveyedGPUs {
			call.answers = append(call.answers, *row.Answer)
		}
	case row.Cost != nil:
		s.named(row.Cost.Call).addCost(*row.Cost)
	case row.Fault != nil:
		s.named(row.Fault.Call).fault = new(*row.Fault)
	case row.End != nil && s.end == nil:
		s.end = new(*row.End)
	}
}

func (c *surveyedCall) addCost(cost record.CallCost) {
	if known := c.costOn(cost.GPU); known != nil {
		*known = cost
	} else if len(c.costs) < mostSurveyedGPUs {
		c.costs = append(c.costs, cost)
	}
}

// costOn is nil if the call was not repeated on that GPU.
func (c *surveyedCall) costOn(gpu string) *record.CallCost {
	at := slices.IndexFunc(c.costs, func(cost record.CallCost) bool { return cost.GPU == gpu })
	if at < 0 {
		return nil
	}
	return &c.costs[at]
}

func (s *survey) named(name string) *surveyedCall {
	if s.calls[name] != nil {
		return s.calls[name]
	}
	call := &surveyedCall{}
	if len(s.calls) < mostSurveyedCalls {
		s.calls[name] = call
	} else {
		s.end = &record.SurveyEnd{Cut: "the record has more functions than NVML"}
	}
	return call
}

func (s *survey) namesWhere(is func(*surveyedCall) bool) (names []string) {
	for name, call := range s.calls {
		if is(call) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// brokenUnlike names the calls that are out of order here and work in another survey, with the first one's status.
func (s *survey) brokenUnlike(other *survey) (names []string, status record.CallStatus) {
	for _, name := range other.namesWhere((*surveyedCall).works) {
		if s.calls[name] == nil {
			continue
		}
		answers := s.calls[name].answers
		isBroken := func(a record.CallAnswer) bool { return slices.Contains(brokenStatuses, a.Status) }
		at := slices.IndexFunc(answers, isBroken)
		if at >= 0 && !other.calls[name].failsOn(answers[at].GPU) {
			if len(names) == 0 {
				status = answers[at].Status
			}
			names = append(names, name)
		}
	}
	return names, status
}

// isAnswered reports whether a call did what it is for.
func isAnswered(a record.CallAnswer) bool {
	foundNone := a.Status == record.StatusNotFound || a.Status == record.StatusTooSmall
	return a.Status == record.StatusSuccess || a.Lookup && foundNone
}

func (c *surveyedCall) works() bool { return slices.ContainsFunc(c.answers, isAnswered) }

func (c *surveyedCall) failsOn(gpu string) bool {
	return slices.ContainsFunc(c.answers, func(a record.CallAnswer) bool { return a.GPU == gpu && !isAnswered(a) })
}

// gave reports whether the call had that status on a GPU, and no second GPU can be the reason.
func (c *surveyedCall) gave(status record.CallStatus, gpu string) bool {
	return slices.ContainsFunc(c.answers, func(a record.CallAnswer) bool {
		return a.Status == status && a.GPU == gpu && a.Peer == ""
	})
}

// unrepeated gives the answers that have no cost. A call that was never made, for want of its symbol
// or an input, took no time and needs none.
func (c *surveyedCall) unrepeated() (answers []record.CallAnswer) {
	for _, answer := range c.answers {
		if c.fault == nil && answer.Micros > 0 && c.costOn(answer.GPU) == nil {
			answers = append(answers, answer)
		}
	}
	return answers
}

func (c *surveyedCall) partlyRepeated() bool { return len(c.unrepeated()) > 0 }

// unmeasured reports whether a call that is not slow was repeated on no GPU.
func (c *surveyedCall) unmeasured() bool {
	isSlow := func(a record.CallAnswer) bool { return a.Micros >= slowCallMicros }
	return len(c.costs) == 0 && c.partlyRepeated() && !slices.ContainsFunc(c.answers, isSlow)
}

func (c *surveyedCall) heapUnknown() bool {
	return slices.ContainsFunc(c.costs, func(cost record.CallCost) bool { return cost.HeapUnknown })
}
