package document

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/harness/result"
)

// survey lists every NVML function that was called: those with a finding, then those that work, then the rest.
func (r run) survey() Block {
	t := newTable("NVML's read-only calls",
		textColumn("Call"), textColumn("Answer"), textColumn("Value"), numberColumn("Median"), numberColumn("Calls"),
		numberColumn("Heap a call"), numberColumn("Descriptors a call"), textColumn("In a container"))
	t.Note = "From the host, on an idle GPU. The last column has the container's answer and median."
	survey := cmp.Or(driverOf(r.Result).Survey, &result.Survey{})
	for _, call := range slices.SortedStableFunc(slices.Values(survey.Calls), r.byInterest) {
		host := cmp.Or(call.Host, &result.CallOutcome{Answer: missing})
		container := ""
		if call.Container != nil {
			container = join(", ", callAnswer(call.Container), callLatency(call.Container))
		}
		value := join(" ", host.Value, textIf(len(host.Fields) > 0, count(len(host.Fields), "field")))
		t.add(
			call.Name, callAnswer(host), value, callLatency(host), textIf(host.Calls > 0, Whole(host.Calls)),
			textIf(host.BytesPerCall > 0, number(host.BytesPerCall)+" B"),
			textIf(host.DescriptorsPerCall > 0, number(host.DescriptorsPerCall)), container)
	}
	return t.head(r.most.rows)
}

func (r run) byInterest(a, b result.Call) int {
	rank := func(call result.Call) int {
		switch {
		case slices.ContainsFunc(r.Findings, func(f result.Finding) bool { return f.Subject == call.Name }):
			return 0
		case call.Host != nil && call.Host.Answer == result.CallOK:
			return 1
		}
		return 2
	}
	return cmp.Compare(rank(a), rank(b))
}

func callAnswer(o *result.CallOutcome) string {
	var gpus []string
	for _, index := range o.FailsOn {
		gpus = append(gpus, strconv.Itoa(index))
	}
	return o.Answer + prefixed(" on GPU ", strings.Join(gpus, ", "))
}

func callLatency(o *result.CallOutcome) string {
	return textIf(o.MedianSeconds > 0, duration(o.MedianSeconds))
}

func callDifferences(f *result.Fleet) Table {
	t := newTable("NVML calls that do worse", textColumn("Call"), numberColumn("Nodes"), textColumn("How"))
	for _, d := range f.Calls {
		t.add(d.Call, Whole(len(d.Nodes)), d.Summary)
	}
	return t
}
