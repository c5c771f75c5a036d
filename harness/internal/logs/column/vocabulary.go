package column

import (
	"strings"
	"unicode"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
)

// A meaning is what one word of a header says about the column.
type meaning int

const (
	unknown meaning = iota
	resident
	memory
	partOfMemory
	used
	gpu
	descriptors
	threads
	children
	metricSeries
	limit
	total
	unrelated // something other than memory in use, or than a count that is judged
	clock
	elapsed
	filler
	count
	numberOfMeanings
)

var meanings = byWord(map[meaning]string{
	resident:     "rss res resident rsz vmrss real wss working workingset ws footprint",
	memory:       "mem memory ram memusage",
	partOfMemory: "anon anonymous pss uss heap private alloc allocated inuse",
	used:         "used usage use consumption consumed",
	gpu:          "gpu vram fb cuda nvidia framebuffer",
	descriptors:  "fd fds descriptors filedesc files handles nfds",
	threads:      "threads thread nlwp thcnt nthreads",
	children:     "children",
	metricSeries: "series",
	limit:        "limit limits",
	total:        "total",
	unrelated: `% Δ δ pct percent percentage perc ratio util utilization utilisation cpu
		vsz vsize virt virtual vms vmsize vmem
		delta diff change growth increase rate slope per peak max maxrss hwm high min free avail available idle released
		swap swapped cache cached buff buffers shared shr shmem file reserved request requests requested committed
		read write written net network rx tx block io disk dir sent received faults failures failcnt
		temperature temp power clocks clock fan pstate nproc goroutines latency duration
		iteration iter step sample seq row objects freed saved bar1 ccpm`,
	clock:   "time timestamp date datetime ts epoch unix utc when at t stamp",
	elapsed: "elapsed uptime runtime offset since etime etimes",
	filler: "process proc container pod vm set size in of current value open num number nr n physical phys avg " +
		"average mean",
	count: "count",
})

// countMetrics has the metric that each word for a count stands for. The first that a header has is used.
var countMetrics = []struct {
	word   meaning
	metric catalog.MetricName
}{
	{descriptors, catalog.Descriptors},
	{threads, catalog.Threads},
	{children, catalog.Children},
	{metricSeries, catalog.SeriesCount},
}

// knownHeaders has the headers that are known as a whole, keyed as Normalize spells them.
var knownHeaders = func() map[string]Column {
	all := map[string]Column{}
	add := func(col Column, headers string) {
		for header := range strings.FieldsSeq(headers) {
			all[header] = col
		}
	}
	add(Column{Role: Value, Metric: catalog.SeriesCount}, "series")
	add(Column{Role: Name, NameOrder: 1}, "name container_name containername")
	add(Column{Role: Name, NameOrder: 2}, `pod pod_name podname process proc agent service app application program
		component workload target subject label`)
	add(Column{Role: Name, NameOrder: 3}, "container job worker")
	add(Column{Role: Command}, "command cmd comm args cmdline command_line process_name processname ucmd ucomm exe")
	add(Column{Role: Scope}, "namespace ns host hostname node instance server cluster rank replica shard")
	add(Column{Role: Scope, Prefix: GPUPrefix, NameOrder: -1}, "gpu gpu_index gpu_id device")
	add(Column{Role: Scope}, "gpu_uuid uuid gpu_bus_id pci_bus_id")
	add(Column{Role: ID, Prefix: PIDPrefix}, "pid tgid process_id")
	add(Column{Role: ID}, "container_id containerid")
	add(Column{Role: MetricName}, "metric metric_name measure variable")
	add(Column{Role: UnitName}, "unit units")
	add(Column{Role: Ignored}, "id index n count")
	builtIn := func(trigger catalog.TriggerName) Column {
		return Column{Role: Total, Events: Events{Certainty: BuiltIn, Name: trigger, LongName: trigger}}
	}
	add(builtIn(catalog.Process), "processes processes_done processes_total total_processes processes_started")
	add(builtIn(catalog.Scrape), "scrapes scrapes_done scrapes_total total_scrapes")
	return all
}()

// processHeaders are the usual headers of a list of processes.
var processHeaders = byWord(map[bool]string{
	true: `pid ppid user uid %cpu %mem vsz rss rsz sz size tty tt stat s start started stime time
		command cmd comm args elapsed nlwp thcnt lwp spid tid`,
})

// twoWordHeaders are keyed as Normalize spells them.
var twoWordHeaders = byWord(map[bool]string{
	true: `container_id mem_usage memory_usage net_i_o block_i_o net_io block_io cpu_time avg_cpu
		elapsed_time date_time read_count write_count read_bytes write_bytes dir_size`,
})

// byWord turns lists of space-separated words into a table of single words.
func byWord[V comparable](lists map[V]string) map[string]V {
	table := map[string]V{}
	for value, list := range lists {
		for word := range strings.FieldsSeq(list) {
			table[word] = value
		}
	}
	return table
}

// IsProcessHeader reports whether the word is a usual header in a list of processes.
func IsProcessHeader(word string) bool {
	return processHeaders[strings.ToLower(word)]
}

// IsTwoWordHeader reports whether two words are one known header, as "MEM USAGE" is.
func IsTwoWordHeader(first, second string) bool {
	return twoWordHeaders[Normalize(first+" "+second)]
}

// Qualifies reports whether a word changes what a label of memory means, as "peak" and "GPU" do.
func Qualifies(word string) bool {
	word = strings.ToLower(word)
	m := meanings[word]
	return m != unknown && m != clock && m != elapsed && !usualEvents[word] && word != "cpu"
}

// NamesMemory reports whether a text has a word for memory, or for a GPU.
func NamesMemory(text string) bool {
	w := readWording(text)
	return w.measuresMemory() || w.has[gpu]
}

// Normalize spells a header in lower case with underscores, so that "Container ID" is container_id.
func Normalize(header string) string {
	isSeparator := func(r rune) bool { return r != '%' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return strings.Join(strings.FieldsFunc(strings.ToLower(header), isSeparator), "_")
}
