// Package catalog has one table each of the metrics, triggers, checks and units
// that gpusoak knows. The other packages of the harness look things up here.
// Packages outside it get generated copies of the names: see generate_test.go.
package catalog

import "slices"

// MetricName is a metric as it is spelled in records, results and scenario files.
type MetricName string

// The metrics that code refers to by name. Others need only their line in Metrics.
const (
	Memory        MetricName = "memory"
	Heap          MetricName = "heap"
	Descriptors   MetricName = "fds"
	Threads       MetricName = "threads"
	Children      MetricName = "children"
	SeriesCount   MetricName = "series"
	GPUMemory     MetricName = "gpu_memory"
	Files         MetricName = "files"
	CPU           MetricName = "cpu"
	ScrapeLatency MetricName = "scrape_latency"
	// WorkingSet is charted for an agent in a container, and is not judged.
	WorkingSet MetricName = "working_set"
)

// Source is the kind of row that a run takes a metric from.
type Source int

// The sources of metrics.
const (
	// Derived is for a metric that the leak check works out from several kinds of row, in a file of its own.
	Derived Source = iota
	// FromTicks is for a metric that is summed from the readings of an agent's processes.
	FromTicks
	// FromScrapes is for a metric of an agent's Prometheus page.
	FromScrapes
	// FromGauges is for a metric that is recorded under its own name, in gauge rows.
	FromGauges
)

// Metric describes something that can leak.
type Metric struct {
	Name MetricName
	Unit Unit
	// Noun completes "it leaks ...".
	Noun string
	// Label heads a chart or a row of a report. Without one, the name does.
	Label   string
	Source  Source
	Margins Margins
	// Advisory metrics can fail an agent, but one that is inconclusive does not
	// hold back a pass that the agent's memory has earned.
	Advisory bool
	// Cached is set when programs take it in large blocks, which they keep for reuse, as PyTorch does.
	Cached bool
}

// Margins are the amounts of growth that a verdict turns on, in the metric's
// unit. Of an amount and its share of the series' level, the larger applies.
type Margins struct {
	// Leak is the least growth that is a leak.
	Leak, LeakShare float64
	// Stable is the growth that a pass must rule out in the last half of the run.
	Stable, StableShare float64
	// Step is the least rise that counts as a step, and so the growth that can go unseen.
	Step float64
}

// Allocators and stacks move a healthy process by a few hundred KiB, or by a few
// parts in a thousand of a large one. A stable margin under 1 MiB would leave
// ordinary noise inconclusive. The step is the amount by which glibc extends its heap.
var byteMargins = Margins{Leak: 512 * KiB, LeakShare: 0.0025, Stable: MiB, StableShare: 0.02, Step: 128 * KiB}

// countMargins takes the most that a healthy agent adds to a count as it settles.
func countMargins(settling float64) Margins {
	return Margins{Leak: settling, LeakShare: 0.02, Stable: settling, StableShare: 0.02}
}

// poolMargins allow for a pool of threads or connections that fills.
var poolMargins = countMargins(8)

// mappingMargins allow for such a pool of threads, each with a stack, a guard page
// and two regions of malloc's, and as much again for libraries that load late.
var mappingMargins = countMargins(64)

// workMargins take the least rise of a measure of work that matters. Its share is
// large, because the same work takes a third longer whenever the machine is busier.
func workMargins(least float64) Margins {
	const share = 0.4
	return Margins{Leak: least, LeakShare: share, Stable: least, StableShare: share}
}

// cpuMargins are more than an idle daemon's timers and garbage collector use, in percent of a core.
var cpuMargins = workMargins(3)

// latencyMargins are more than a scrape waits for a processor on a busy machine, in seconds.
var latencyMargins = workMargins(0.025)

// Metrics is in the order of a report.
var Metrics = []Metric{
	{Name: Memory, Unit: Bytes, Noun: "memory", Source: FromTicks, Margins: byteMargins},
	{
		Name: Descriptors, Unit: Count, Noun: "file descriptors", Label: "descriptors",
		Source: FromTicks, Margins: poolMargins, Advisory: true,
	},
	{Name: Threads, Unit: Count, Noun: "threads", Source: FromTicks, Margins: poolMargins, Advisory: true},
	{Name: Children, Unit: Count, Noun: "child processes", Source: FromTicks, Margins: poolMargins, Advisory: true},
	{Name: "mappings", Unit: Count, Noun: "mappings", Source: FromGauges, Margins: mappingMargins, Advisory: true},
	{Name: SeriesCount, Unit: Count, Noun: "metric series", Source: FromScrapes, Margins: poolMargins, Advisory: true},
	{
		Name: GPUMemory, Unit: Bytes, Noun: "GPU memory", Label: "GPU memory",
		Source: Derived, Margins: byteMargins, Advisory: true, Cached: true,
	},
	{
		Name: Files, Unit: Bytes, Noun: "disk files", Label: "disk files",
		Source: Derived, Margins: byteMargins, Advisory: true,
	},
	{Name: CPU, Unit: Percent, Noun: "CPU time", Label: "CPU", Source: Derived, Margins: cpuMargins, Advisory: true},
	{
		Name: ScrapeLatency, Unit: Seconds, Noun: "scrape latency", Label: "scrape latency",
		Source: Derived, Margins: latencyMargins, Advisory: true,
	},
	{Name: Heap, Unit: Bytes, Noun: "heap memory", Source: Derived, Margins: byteMargins},
	{
		Name: WorkingSet, Unit: Bytes, Noun: "working set", Label: "working set",
		Source: Derived, Margins: byteMargins, Advisory: true,
	},
}

// Describe looks a metric up. One that only a later gpusoak knows is taken for a count.
func (name MetricName) Describe() Metric {
	if at := slices.IndexFunc(Metrics, func(m Metric) bool { return m.Name == name }); at >= 0 {
		return Metrics[at]
	}
	return Metric{Name: name, Unit: Count, Noun: string(name), Margins: poolMargins, Advisory: true}
}

// ListedSites is the most sites that grow which a finding on a heap lists.
const ListedSites = 20
