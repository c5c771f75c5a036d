package checks

import (
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
)

const (
	// These bound the memory for a record that is not gpusoak's own.
	mostSurveyedCalls = 2000
	mostSurveyedGPUs  = 64

	// leakRounds in a row must each keep something.
	leakRounds = 3
	// leastLeakBytes is more than malloc's own cache for a thread takes in a few rounds.
	leastLeakBytes = 512
	// steadyShare of what a call kept in the earlier rounds must be kept in the last.
	// A cache that has filled keeps less.
	steadyShare = 0.5
)

// survey is the calls from one vantage.
type survey struct {
	start record.SurveyStart
	end   *record.SurveyEnd
	calls map[string]*surveyedCall
}

type surveyedCall struct {
	answers []record.CallAnswer // one for each GPU
	cost    *record.CallCost    // the latest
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
		s.named(row.Cost.Call).cost = new(*row.Cost)
	case row.Fault != nil:
		s.named(row.Fault.Call).fault = new(*row.Fault)
	case row.End != nil && s.end == nil:
		s.end = new(*row.End)
	}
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

// faultsOf says what is wrong with a call. Each sentence goes on from the call's name.
func (s *survey) faultsOf(name string, gpuName func(uuid string) string) (faults []fault) {
	call := s.calls[name]
	if call == nil {
		return nil
	}
	on := func(uuid string) string {
		if uuid == "" {
			return ""
		}
		return " on " + gpuName(uuid)
	}
	switch {
	case call.fault == nil:
	case call.fault.Hung:
		faults = append(faults, fault{"hang", "hung" + on(call.fault.GPU) + ": " + call.fault.Text, seeKernelLog})
	default:
		faults = append(faults, fault{"crash", "crashed" + on(call.fault.GPU) + ": " + call.fault.Text, reportToNVIDIA})
	}
	for _, answer := range call.answers {
		if why := whyImpossible(answer, s); why != "" {
			sentence := "gave a value that cannot be true" + on(answer.GPU) + ": " + why
			faults = append(faults, fault{"value", sentence, reportToNVIDIA})
		}
	}
	return append(faults, call.costFaults()...)
}

func (c *surveyedCall) costFaults() (faults []fault) {
	if c.cost == nil {
		return nil
	}
	over := "in the last of " + words.Count(c.cost.Calls, "call")
	if perCall := steadyGain(c.cost.Rounds, heapOf, leastLeakBytes); perCall > 0 {
		sentence := fmt.Sprintf("leaks native heap: it kept %s for each call, %s", fewBytes(perCall), over)
		faults = append(faults, fault{"heap", sentence, reportToNVIDIA})
	}
	if perCall := steadyGain(c.cost.Rounds, descriptorsOf, leakRounds); perCall > 0 {
		sentence := fmt.Sprintf("leaks descriptors: it kept %.3g for each call, %s", perCall, over)
		faults = append(faults, fault{"descriptors", sentence, reportToNVIDIA})
	}
	if c.works() && c.cost.Changed >= confirmingPolls && slices.Contains(brokenStatuses, c.cost.ChangedTo) {
		sentence := fmt.Sprintf("worked at first, and then failed in %d of %s, with %s",
			c.cost.Changed, words.Count(c.cost.Calls, "call"), c.cost.ChangedTo)
		faults = append(faults, fault{"errors", sentence, seeKernelLog})
	}
	return faults
}

// fewBytes keeps the fraction that a leak in one call of many has.
func fewBytes(bytes float64) string {
	if bytes < 10 {
		return fmt.Sprintf("%.2g B", bytes)
	}
	return words.Bytes(bytes)
}

func heapOf(round record.CallRound) float64        { return float64(round.Heap) }
func descriptorsOf(round record.CallRound) float64 { return float64(round.Descriptors) }

// gainPerCall is over all the rounds given.
func gainPerCall(rounds []record.CallRound, gained func(record.CallRound) float64) (perCall, total float64) {
	calls := 0
	for _, round := range rounds {
		total += gained(round)
		calls += round.Calls
	}
	return total / float64(max(1, calls)), total
}

// steadyGain is what each call kept, or zero unless every round kept something, and the last at no much lower rate.
func steadyGain(rounds []record.CallRound, gained func(record.CallRound) float64, least float64) float64 {
	keptNothing := func(round record.CallRound) bool { return gained(round) <= 0 }
	if len(rounds) < leakRounds || slices.ContainsFunc(rounds, keptNothing) {
		return 0
	}
	perCall, total := gainPerCall(rounds, gained)
	earlier, _ := gainPerCall(rounds[:len(rounds)-1], gained)
	last, _ := gainPerCall(rounds[len(rounds)-1:], gained)
	if total < least || last < steadyShare*earlier {
		return 0
	}
	return perCall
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

// lacksCost is false for a call that was never made, for want of its symbol or an input, and so took no time.
func (c *surveyedCall) lacksCost() bool {
	return c.cost == nil && c.fault == nil && len(c.answers) > 0 && c.answers[0].Micros > 0
}

func (c *surveyedCall) isSlow() bool {
	return slices.ContainsFunc(c.answers, func(a record.CallAnswer) bool { return a.Micros >= slowCallMicros })
}

func (c *surveyedCall) tooSlowToRepeat() bool { return c.lacksCost() && c.isSlow() }

func (c *surveyedCall) unmeasured() bool { return c.lacksCost() && !c.isSlow() }
