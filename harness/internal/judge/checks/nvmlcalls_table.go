package checks

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// longestValue is how much of a call's outputs a result quotes. The record has the rest.
	longestValue = 80
	// verySlowMicros is too long for a single call to be put down to a cold start or a wait.
	verySlowMicros = 250_000
)

// describe makes the result's table of calls. The vantages are the host, and perhaps a container.
func (c *nvmlCalls) describe(vantages []string) *result.Survey {
	described := &result.Survey{Root: c.surveys[record.Host].start.Root}
	for _, name := range c.callNames(vantages) {
		call := result.Call{Name: name, Host: c.outcome(c.surveys[record.Host].calls[name])}
		for _, container := range vantages[1:] {
			call.Container = c.outcome(c.surveys[container].calls[name])
		}
		described.Calls = append(described.Calls, call)
	}
	return described
}

func (c *nvmlCalls) outcome(call *surveyedCall) *result.CallOutcome {
	switch {
	case call == nil:
		return nil
	case call.fault != nil && call.fault.Hung:
		return &result.CallOutcome{Answer: "hang"}
	case call.fault != nil:
		return &result.CallOutcome{Answer: "crash"}
	case len(call.answers) == 0:
		return nil
	}
	first := call.answers[0]
	out := &result.CallOutcome{Answer: result.CallOK, Value: quoteValues(first.Values)}
	out.Fields = slices.Clone(first.Fields)
	for _, answer := range call.answers {
		if !isAnswered(answer) {
			out.Answer = string(answer.Status)
			out.FailsOn = append(out.FailsOn, c.gpuIndex(answer.GPU))
		}
		out.Lacks = append(out.Lacks, lacking(answer)...)
		out.Fields = slices.DeleteFunc(out.Fields, func(id int) bool { return !slices.Contains(answer.Fields, id) })
	}
	if !call.works() {
		out.FailsOn = nil
	}
	slices.Sort(out.Lacks)
	out.Lacks = slices.Compact(out.Lacks)

	describeCost(out, call)
	return out
}

// describeCost gives the worst of the GPUs' figures.
func describeCost(out *result.CallOutcome, call *surveyedCall) {
	for _, cost := range call.costs {
		bytes, _ := gainPerCall(cost.Rounds, heapOf)
		descriptors, _ := gainPerCall(cost.Rounds, descriptorsOf)
		out.Calls += cost.Calls
		out.MedianSeconds = max(out.MedianSeconds, cost.Micros/1e6)
		out.BytesPerCall = max(out.BytesPerCall, bytes)
		out.DescriptorsPerCall = max(out.DescriptorsPerCall, descriptors)
	}
	for _, answer := range call.unrepeated() {
		out.Unrepeated = true
		out.Calls++
		// One call says little, as it may have been cold or kept waiting, unless it was very slow.
		if len(call.costs) == 0 || answer.Micros >= verySlowMicros {
			out.MedianSeconds = max(out.MedianSeconds, answer.Micros/1e6)
		}
	}
}

func quoteValues(values []record.CallValue) string {
	var all []string
	for _, value := range values {
		text := strconv.FormatFloat(value.Number, 'f', -1, 64)
		switch value.Kind {
		case record.TextValue:
			text = strconv.Quote(value.Text)
		case record.UnavailableValue:
			text = "N/A"
		}
		if len(values) > 1 {
			text = value.Name + "=" + text
		}
		all = append(all, text)
	}
	return words.Cut(strings.Join(all, " "), longestValue)
}
