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
		textColumn("Call"), textColumn("Answer"), numberColumn("Median"), numberColumn("Heap"), numberColumn("FDs"),
		textColumn("In a container"), numberColumn("Calls"), textColumn("Value"))
	t.Note = "From the host, on an idle GPU. Heap and FDs are what it kept for each call."
	survey := cmp.Or(driverOf(r.Result).Survey, &result.Survey{})
	for _, call := range slices.SortedStableFunc(slices.Values(survey.Calls), r.byInterest) {
		host := cmp.Or(call.Host, &result.CallOutcome{Answer: missing})
		container := ""
		if call.Container != nil {
			container = join(", ", callAnswer(call.Container), callLatency(call.Container))
		}
		value := join(" ", host.Value, textIf(len(host.Fields) > 0, count(len(host.Fields), "field")))
		t.add(
			// The space lets a long name wrap.
			strings.Replace(call.Name, "(", " (", 1), callAnswer(host), callLatency(host),
			textIf(host.BytesPerCall > 0, number(host.BytesPerCall)+" B"),
			textIf(host.DescriptorsPerCall > 0, number(host.DescriptorsPerCall)),
			container, textIf(host.Calls > 0, Whole(host.Calls)), value)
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
	t := newTable("NVML calls that do worse", numberColumn("Nodes"), textColumn("How"))
	for _, d := range f.Calls {
		t.add(Whole(len(d.Nodes)), d.Summary)
	}
	return t
}
