package checks

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
)

const (
	// leakRounds in a row must each keep something.
	leakRounds = 3
	// leastLeakBytes is more than malloc's own cache for a thread takes in a few rounds.
	leastLeakBytes = 512
	// steadyShare of what a call kept in the earlier rounds must be kept in the last.
	// A cache that has filled keeps less.
	steadyShare = 0.5
)

// damageStatuses say that the GPU or its driver is damaged, whichever call gives them.
var damageStatuses = []record.CallStatus{
	"CORRUPTED_INFOROM", "RESET_REQUIRED", "IRQ_ISSUE", "INSUFFICIENT_POWER", "LIB_RM_VERSION_MISMATCH",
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
		found := s.answerFaults(answer)
		if cost := call.costOn(answer.GPU); cost != nil {
			found = append(found, costFaults(answer, cost)...)
			answer.Values = cost.Values
			found = append(found, s.answerFaults(answer)...)
		}
		for _, f := range found {
			f.sentence = strings.Replace(f.sentence, ":", on(answer.GPU)+":", 1)
			faults = append(faults, f)
		}
	}
	return faults
}

// answerFaults and costFaults put a colon where the GPU is to be named.
func (s *survey) answerFaults(answer record.CallAnswer) (faults []fault) {
	// A container that has lost the GPU fails every call, which its own finding says once.
	isBroken := s.isHost && isReading(answer.Call) && answer.Status != record.StatusGPULost &&
		slices.Contains(brokenStatuses, answer.Status)
	if isBroken || slices.Contains(damageStatuses, answer.Status) {
		faults = append(faults, fault{"status", "fails: it answers " + string(answer.Status), seeKernelLog})
	}
	if why := whyImpossible(answer, s); why != "" {
		faults = append(faults, fault{"value", "gave a value that cannot be true: " + why, reportToNVIDIA})
	}
	return faults
}

func costFaults(first record.CallAnswer, cost *record.CallCost) (faults []fault) {
	over := "in the last of " + words.Count(cost.Calls, "call")
	if perCall := steadyGain(cost.Rounds, heapOf, leastLeakBytes); perCall > 0 {
		sentence := fmt.Sprintf("leaks native heap: it kept %s for each call, %s", fewBytes(perCall), over)
		faults = append(faults, fault{"heap", sentence, reportToNVIDIA})
	}
	if perCall := steadyGain(cost.Rounds, descriptorsOf, leakRounds); perCall > 0 {
		sentence := fmt.Sprintf("leaks descriptors: it kept %.3g for each call, %s", perCall, over)
		faults = append(faults, fault{"descriptors", sentence, reportToNVIDIA})
	}
	later := record.CallAnswer{Status: cost.ChangedTo, Lookup: first.Lookup}
	if isAnswered(first) && cost.Changed >= confirmingPolls && !isAnswered(later) {
		sentence := fmt.Sprintf("stopped working as it was repeated: %d of %s answered %s",
			cost.Changed, words.Count(cost.Calls, "call"), cost.ChangedTo)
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
