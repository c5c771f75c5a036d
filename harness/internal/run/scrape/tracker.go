package scrape

import (
	"hash/maphash"
	"math"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// mostNames bounds what is remembered of names, for a page that keeps inventing them.
const mostNames = 1 << 16

// Tracker compares each of an agent's pages with the one before.
type Tracker struct {
	seed  maphash.Seed
	kinds map[string]kind
	// fallen has the families in which a value has gone down, so that they are no counters or times.
	fallen map[string]bool
	// hadGPU is set once a page has had a family about a GPU.
	hadGPU bool

	gauges map[uint64]gauge // by the hash of name and labels; nil before the first page
	pids   map[uint32]bool
}

// gauge is a series that may follow the load.
type gauge struct {
	family         string
	value          float64
	gpu, ofProcess bool
}

// NewTracker makes a tracker that has seen no page.
func NewTracker() *Tracker {
	return &Tracker{seed: maphash.MakeSeed(), kinds: map[string]kind{}, fallen: map[string]bool{}}
}

// Add sums up the next page.
func (t *Tracker) Add(page Page) *record.Page {
	if len(t.kinds) > mostNames {
		clear(t.kinds)
		clear(t.fallen)
	}
	next := contents{gauges: make(map[uint64]gauge, len(t.gauges)), pids: map[uint32]bool{}}
	for name, family := range page.families {
		t.readFamily(name, family, &next)
	}
	summary := &next.summary
	t.hadGPU = t.hadGPU || summary.GPU.All > 0
	summary.Moved = t.gauges != nil && t.moved(next.gauges)
	summary.PIDs = len(next.pids)
	summary.Came = missingFrom(t.pids, next.pids)
	summary.Went = missingFrom(next.pids, t.pids)
	t.gauges = next.gauges
	t.pids = next.pids
	return summary
}

// contents is what has been read of one page.
type contents struct {
	summary record.Page
	gauges  map[uint64]gauge
	pids    map[uint32]bool
}

func (t *Tracker) readFamily(name string, metrics []series, into *contents) {
	family := t.kindOf(name)
	isDevice := strings.HasPrefix(strings.ToLower(name), dcgmPrefix)
	var counted, aboutGPU, lasting bool
	for _, metric := range metrics {
		labels := t.readLabels(metric.labels)
		if labels.pid != 0 {
			into.pids[labels.pid] = true
			into.summary.PIDSeries++
		}
		// Some exporters put a GPU's name on every series, those of their runtime too.
		if family.status || family.counter || family.runtime && !family.gpu || family.self && !labels.gpu {
			continue
		}
		gpu := family.gpu || labels.gpu
		counted = true
		aboutGPU = aboutGPU || gpu
		lasting = lasting || isDevice || !labels.owned
		value := metric.value
		into.gauges[t.hash(name, metric)] = gauge{family: name, value: value, gpu: gpu, ofProcess: labels.pid != 0}
	}
	if counted {
		countFamily(&into.summary.Families, lasting)
	}
	if aboutGPU {
		countFamily(&into.summary.GPU, lasting)
	}
}

func countFamily(families *record.Families, lasting bool) {
	families.All++
	if lasting {
		families.Lasting++
	}
}

func (t *Tracker) kindOf(name string) kind {
	found, known := t.kinds[name]
	if !known {
		found = kindOf(name)
		t.kinds[name] = found
	}
	return found
}

// hash does not depend on the order of the labels.
func (t *Tracker) hash(name string, metric series) uint64 {
	sum := maphash.String(t.seed, name)
	for _, label := range metric.labels {
		sum += maphash.Comparable(t.seed, [3]string{name, label.name, label.value})
	}
	return sum
}

// moved also notes the families that fell.
func (t *Tracker) moved(next map[uint64]gauge) bool {
	counts := func(g gauge) bool { return g.gpu || !t.hadGPU }
	moved := false
	for key, before := range t.gauges {
		after, stayed := next[key]
		if stayed && after.value < before.value {
			t.fallen[before.family] = true
		}
		same := math.Float64bits(after.value) == math.Float64bits(before.value)
		if counts(before) && (!stayed || !same && t.fallen[before.family]) {
			moved = true
		}
	}
	for key, after := range next {
		if _, stayed := t.gauges[key]; !stayed && after.ofProcess && counts(after) {
			moved = true
		}
	}
	return moved
}

// missingFrom lists, in order, the PIDs that a set lacks.
func missingFrom(set, pids map[uint32]bool) (missing []uint32) {
	for pid := range pids {
		if !set[pid] {
			missing = append(missing, pid)
		}
	}
	slices.Sort(missing)
	return missing
}
