package logs

import (
	"regexp"
	"strings"
	"unicode"
)

// A sense is what one word of a column's header says about the column.
type sense int

// The order is that of the groups in senses.
const (
	senseUnknown sense = iota
	senseResident
	senseMemory
	sensePart
	senseUsed
	senseGPU
	senseFDs
	senseThreads
	senseChildren
	senseSeries
	senseLimit
	senseTotal
	senseOther
	senseClock
	senseElapsed
	senseFiller
	senseCount
)

var senses = numbered(
	"rss res resident rsz vmrss real wss working workingset ws footprint",
	"mem memory ram memusage",
	"anon anonymous pss uss heap private alloc allocated inuse",
	"used usage use",
	"gpu vram fb cuda nvidia framebuffer",
	"fd fds descriptors filedesc files handles nfds",
	"threads thread nlwp thcnt nthreads",
	"children",
	"series",
	"limit limits",
	"total",
	`% Δ δ pct percent percentage perc ratio util utilization utilisation cpu vsz vsize virt virtual vms vmsize vmem
		delta diff change growth increase rate slope per peak max maxrss hwm high min free avail available idle released
		swap swapped cache cached buff buffers shared shr shmem file reserved request requests requested committed
		read write written net network rx tx block io disk dir sent received faults failures failcnt
		temperature temp power clocks clock fan pstate nproc goroutines latency duration
		iteration iter step sample seq row`,
	"time timestamp date datetime ts epoch unix utc when at t stamp",
	"elapsed uptime runtime offset since etime etimes",
	"process proc container pod vm set size in of current value open num number nr n physical phys avg",
	"count",
)

// Whole headers, in lower case with single spaces, that say who a row is about.
var (
	// The earlier group names a series better.
	nameHeaders = numbered(
		"name container_name containername series",
		"pod pod_name podname process proc agent service app application program component workload target subject label",
		"container job worker",
	)
	commandHeaders = numbered("command cmd comm args cmdline command_line process_name processname ucmd ucomm exe")
	scopeHeaders   = numbered("namespace ns host hostname node instance server cluster rank replica shard")
	gpuHeaders     = numbered("gpu gpu_index gpu_id device", "gpu_uuid uuid gpu_bus_id pci_bus_id")
	idHeaders      = numbered("pid tgid process_id", "container_id containerid")
	processTotals  = numbered("processes processes_done processes_total total_processes processes_started")
	scrapeTotals   = numbered("scrapes scrapes_done scrapes_total total_scrapes")
)

// A word is a piece of a header, in lower case.
type word struct {
	text       string
	start, end int
	sense      sense
}

var (
	wordPattern  = regexp.MustCompile(`%|[\pL\pN]+(?:[-.:][\pL\pN]+)*`)
	piecePattern = regexp.MustCompile(`[KMGT]i?B|kB|\p{Lu}?[\p{Ll}\pN]+|\p{Lu}+|\pL+`)
)

// splitWords splits memory.used and heapUsed, but not redis-cache: a compound
// comes apart only when every piece is known, since otherwise it is a name.
func splitWords(header string) []word {
	var words []word
	at := func(start, end int) word {
		text := strings.ToLower(header[start:end])
		return word{text, start, end, sense(senses[text])}
	}
	for _, span := range wordPattern.FindAllStringIndex(header, -1) {
		whole := at(span[0], span[1])
		if whole.known() || strings.Trim(header[span[0]+1:span[1]], "abcdefghijklmnopqrstuvwxyz"+digits) == "" {
			words = append(words, whole)
			continue
		}
		var pieces []word
		known, other := true, false
		for _, p := range piecePattern.FindAllStringIndex(header[span[0]:span[1]], -1) {
			piece := at(span[0]+p[0], span[0]+p[1])
			pieces, known = append(pieces, piece), known && piece.known()
			other = other || piece.sense == senseOther
		}
		// Without hyphens, as in temperature.gpu or VmPeak, one telling piece is enough.
		if known || other && !strings.Contains(whole.text, "-") {
			words = append(words, pieces...)
		} else {
			words = append(words, whole)
		}
	}
	return words
}

func (w word) known() bool {
	_, isUnit := unitsByName[w.text]
	_, isTimeUnit := timeUnits[w.text]
	return w.sense != senseUnknown || isUnit || isTimeUnit
}

// headerKey spells "Container ID" and container_id alike.
func headerKey(header string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(header), func(r rune) bool {
		return r != '%' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}), "_")
}
