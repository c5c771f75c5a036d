package digest

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/table"
)

func driverOf(r *result.Result) *result.Driver {
	return cmp.Or(r.Driver, &result.Driver{})
}

const namespacesNote = "Whose PIDs each call gives, from each vantage. \"none\" means that it names no worker."

// Namespaces has a row for each NVML call and a column for each vantage.
func Namespaces(r *result.Result) table.Table {
	t := table.Table{
		Title:   "PID namespaces",
		Note:    namespacesNote,
		Columns: []table.Column{table.Words("Call")},
	}
	var calls, vantages []string
	for _, b := range driverOf(r).Behaviour {
		if !slices.Contains(calls, b.Call) {
			calls = append(calls, b.Call)
		}
		if !slices.Contains(vantages, b.Vantage) {
			vantages = append(vantages, b.Vantage)
			t.Columns = append(t.Columns, table.Words("From "+b.Vantage))
		}
	}
	for _, call := range calls {
		t.Add(append([]string{call}, slices.Repeat([]string{"-"}, len(vantages))...)...)
	}
	for _, b := range driverOf(r).Behaviour {
		t.Rows[slices.Index(calls, b.Call)][1+slices.Index(vantages, b.Vantage)] = b.Namespace
	}
	return t
}

// Holders lists the idle holders, largest first and the ignored ones last.
func Holders(r *result.Result) table.Table {
	t := table.Table{Title: "Idle holders", Columns: []table.Column{
		table.Numbers("PID"), table.Words("Process"), table.Words("GPU"), table.Numbers("Holds"), table.Numbers("Idle"),
		table.Words("Parent"), table.Words("Container"), table.Words("Note"),
	}}
	holders := slices.Clone(driverOf(r).Holders)
	slices.SortStableFunc(holders, func(a, b result.Holder) int {
		return cmp.Or(cmp.Compare(when(a.Ignored, "ignored"), when(b.Ignored, "ignored")), cmp.Compare(b.Bytes, a.Bytes))
	})
	for _, h := range holders {
		t.Add(strconv.Itoa(h.PID), h.Name, gpuIndex(r, h.GPU), Bytes(h.Bytes), Duration(h.IdleSeconds),
			h.Parent, h.Container, Join(", ", when(h.FromJob, "from the job"), when(h.Ignored, "ignored")))
	}
	return t
}

// gpuIndex swaps a UUID for the index that nvidia-smi shows, where that is known.
func gpuIndex(r *result.Result, uuid string) string {
	if r.Node != nil {
		for _, gpu := range r.Node.GPUs {
			if gpu.UUID == uuid {
				return strconv.Itoa(gpu.Index)
			}
		}
	}
	return uuid
}

// Workers sets each report about a worker beside the truth.
func Workers(r *result.Result) table.Table {
	t := table.Table{
		Title: "Workers, reported against true",
		Note:  "Reported memory includes the CUDA context" + around(", measured at ", when(driverOf(r).ContextBytes > 0, Bytes(driverOf(r).ContextBytes)), "") + ". On a shared GPU, utilization is not expected to match duty.",
		Columns: []table.Column{
			table.Words("Phase"), table.Words("Reporter"), table.Words("GPU"), table.Numbers("PID"), table.Numbers("Allocated"),
			table.Numbers("Reported"), table.Numbers("Difference"), table.Numbers("Duty"), table.Numbers("Utilization"), table.Words("Note"),
		},
	}
	for _, w := range driverOf(r).Workers {
		reported, difference, utilization := "none", "", "none"
		if w.ReportedBytes != nil {
			extra := *w.ReportedBytes - w.AllocatedBytes
			reported, difference = Bytes(*w.ReportedBytes), when(extra > 0, "+")+Bytes(extra)
		}
		if w.Utilization != nil {
			utilization = Number(*w.Utilization) + "%"
		}
		t.Add(w.Phase, w.Reporter, gpuIndex(r, w.GPU), strconv.Itoa(w.PID), Bytes(w.AllocatedBytes),
			reported, difference, Number(w.Duty)+"%", utilization, when(w.Shared, "shared GPU"))
	}
	return t
}

// Latency lists how long NVML's calls took.
func Latency(r *result.Result) table.Table {
	t := table.Table{Title: "NVML latency", Columns: []table.Column{
		table.Words("Call"), table.Numbers("Calls"), table.Numbers("Median"), table.Numbers("99th percentile"), table.Numbers("Slowest"),
	}}
	for _, l := range driverOf(r).Latency {
		t.Add(l.Call, Whole(l.Calls), Duration(l.MedianSeconds), Duration(l.P99Seconds), Duration(l.MaxSeconds))
	}
	return t
}
