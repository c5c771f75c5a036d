package document

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/gpusoak/gpusoak/harness/result"
)

// driverOf is never nil.
func driverOf(r *result.Result) *result.Driver {
	return cmp.Or(r.Driver, &result.Driver{})
}

const namespacesNote = `Whose PIDs each call gives, from each vantage. "none" means that it names no worker.`

// namespaces has a row for each NVML call and a column for each vantage.
func (r run) namespaces() Block {
	t := newTable("PID namespaces", textColumn("Call"))
	t.Note = namespacesNote
	behaviours := driverOf(r.Result).Behaviour
	var vantages []string
	for _, b := range behaviours {
		if !slices.Contains(vantages, b.Vantage) {
			vantages = append(vantages, b.Vantage)
			t.Columns = append(t.Columns, textColumn("From "+b.Vantage))
		}
	}
	for _, b := range behaviours {
		t.rowFor(b.Call)[1+slices.Index(vantages, b.Vantage)] = b.Namespace
	}
	return t
}

// holders lists the idle holders, the largest first and the ignored ones last.
func (r run) holders() Block {
	t := newTable("Idle holders",
		numberColumn("PID"), textColumn("Process"), textColumn("GPU"), numberColumn("Holds"), numberColumn("Idle"),
		textColumn("Parent"), textColumn("Container"), textColumn("Note"))
	holders := slices.SortedStableFunc(slices.Values(driverOf(r.Result).Holders), func(a, b result.Holder) int {
		switch {
		case a.Ignored == b.Ignored:
			return cmp.Compare(b.Bytes, a.Bytes)
		case a.Ignored:
			return 1
		}
		return -1
	})
	for _, h := range holders {
		note := join(", ", textIf(h.FromJob, "from the job"), textIf(h.Ignored, "ignored"))
		t.add(
			strconv.Itoa(h.PID), h.Name, r.gpuIndex(h.GPU), size(h.Bytes), duration(h.IdleSeconds),
			h.Parent, h.Container, note)
	}
	return t.head(r.most.holders)
}

// gpuIndex is the index that nvidia-smi shows for a GPU, or its UUID where that is unknown.
func (r run) gpuIndex(uuid string) string {
	for _, gpu := range nodeOf(r.Result).GPUs {
		if gpu.UUID == uuid {
			return strconv.Itoa(gpu.Index)
		}
	}
	return uuid
}

// workers sets what was reported about each worker beside what it really did.
func (r run) workers() Block {
	driver := driverOf(r.Result)
	t := newTable("Workers, reported against true",
		textColumn("Phase"), textColumn("Reporter"), textColumn("GPU"), numberColumn("PID"),
		numberColumn("Allocated"), numberColumn("Reported"), numberColumn("Difference"),
		numberColumn("Duty"), numberColumn("Utilization"), textColumn("Note"))
	t.Note = "Reported memory includes the CUDA context" +
		textIf(driver.ContextBytes > 0, ", measured at "+size(driver.ContextBytes)) +
		". On a shared GPU, utilization is not expected to match duty."
	for _, w := range driver.Workers {
		reported := "none"
		difference := ""
		if w.ReportedBytes != nil {
			extra := *w.ReportedBytes - w.AllocatedBytes
			reported = size(*w.ReportedBytes)
			difference = textIf(extra > 0, "+") + size(extra)
		}
		utilization := "none"
		if w.Utilization != nil {
			utilization = number(*w.Utilization) + "%"
		}
		t.add(
			w.Phase, w.Reporter, r.gpuIndex(w.GPU), strconv.Itoa(w.PID),
			size(w.AllocatedBytes), reported, difference,
			number(w.Duty)+"%", utilization, textIf(w.Shared, "shared GPU"))
	}
	return t
}

// latency lists how long NVML's calls took.
func (r run) latency() Block {
	t := newTable("NVML latency",
		textColumn("Call"), numberColumn("Calls"),
		numberColumn("Median"), numberColumn("99th percentile"), numberColumn("Slowest"))
	for _, l := range driverOf(r.Result).Latency {
		t.add(l.Call, Whole(l.Calls), duration(l.MedianSeconds), duration(l.P99Seconds), duration(l.MaxSeconds))
	}
	return t
}
