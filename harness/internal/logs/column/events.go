package column

import (
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/gertd/go-pluralize"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

// english is built on first use, because every worker process links this package.
var english = sync.OnceValue(pluralize.NewClient)

// hump matches where a word begins inside a name in camel case.
var hump = text.Regexp(`(\p{Ll})(\p{Lu})`)

// Certainty is how sure a header makes it that its column counts events. The surest is the highest.
type Certainty uint8

// How sure a header can make it.
const (
	NotEvents   Certainty = iota
	MaybeEvents           // any other word, so the values must decide
	UsualEvents           // a word such as "requests"
	BuiltIn               // the processes or scrapes that every run counts
	Asked                 // with --trigger
)

// Events is what a header says about the events that its column may count.
type Events struct {
	Certainty Certainty
	// Name is the noun in the singular: "request" for http_requests_total.
	Name catalog.TriggerName
	// LongName keeps the other words, to tell it from another total: "http_request".
	LongName catalog.TriggerName
	// Marked is set when the header says "total" or "count" as well.
	Marked bool
	// OnlyResets is set for a Prometheus counter, which falls only when it starts again.
	OnlyResets bool
	// AskedAs is the value of the --trigger that chose the column, or empty.
	AskedAs string
}

// A countingWord is what one word of a header says about a running total.
type countingWord int

const (
	otherWord countingWord = iota
	marksTotal
	padsTotal
	namesLevel  // something that is held, so that memory may rightly follow it
	rulesOutAll // an identifier, a clock, a resource that is used up, or a statistic
)

var countingWords = byWord(map[countingWord]string{
	marksTotal: "total totals count counter cumulative cum global",
	padsTotal: `num number nr n no of so far the all served done handled completed finished processed started seen
		value sent received success successful`,
	namesLevel: `connections conns sessions clients users workers sockets entries items keys objects goroutines
		queue queued pending active running live idle waiting inflight flight concurrency cache cached pool`,
	rulesOutAll: `id ids idx index row line seq sequence sample tick ticks serial
		pid ppid tid pgid sid uid gid port version build revision generation phase stage level status code seed
		cpu utime stime cutime cstime jiffies cycles user sys system wall duration latency age year month
		fault faults flt minflt majflt pgfault pgmajfault pagefaults switches ctxt ctx cswch nvcsw nivcsw
		rx tx read write written rchar wchar syscr syscw io net network disk packets octets
		size sz length len depth pages vsz vsize virt virtual vms vm vmsize vmem vmpeak vmhwm vmdata data stack
		swap shared shr slab dirty mapped maps mappings arena buffers reserved committed external free available
		gc collections allocs allocations mallocs frees restarts energy power temp temperature mhz
		peak max maxrss hwm min avg mean sum rate per rps qps delta diff pct percent limit bucket created`,
})

// usualEvents are in the singular.
var usualEvents = byWord(map[bool]string{
	true: `request step iteration epoch reload batch frame query inference call job task message event
		transaction token image episode cycle round loop poll scrape`,
})

var abbreviations = map[string]string{
	"req": "request", "reqs": "request", "iter": "iteration", "iters": "iteration", "msg": "message", "msgs": "message",
}

// runtimePrefixes start the names of Prometheus metrics that count a runtime's or a machine's own doings.
var runtimePrefixes = []string{
	"go_", "python_", "jvm_", "nodejs_", "process_", "container_", "node_", "kube_", "promhttp_",
	"namedprocess_", "DCGM_",
}

// EventName spells a word for events as their trigger is named: "Queries" is query.
func EventName(word string) catalog.TriggerName {
	word = Normalize(word)
	if full, isShort := abbreviations[word]; isShort {
		return catalog.TriggerName(full)
	}
	singular := catalog.TriggerName(english().Singular(word))
	if singular.Describe().Timed {
		// "load" is taken: it is the GPU's busy seconds.
		return singular + "s"
	}
	return singular
}

// ReadEvents says what a column with this header would count.
func ReadEvents(header string) Events {
	if position, isUnnamed := strings.CutPrefix(header, "column "); isUnnamed && numbers.IsInteger(position) {
		header = ""
	}
	if known := knownHeaders[Normalize(header)]; known.Events.Certainty == BuiltIn {
		return known.Events
	}
	if name, _, isSelector := parseSelector(header); isSelector {
		return ReadMetricEvents(name)
	}
	var e Events
	var nouns []string
	isLevel := false
	w := readWording(header)
	ruledOut := strings.Contains(header, "%") || w.unit.Known() || w.timeUnit != 0
	for word := range strings.SplitSeq(Normalize(hump().ReplaceAllString(header, "${1}_${2}")), "_") {
		switch kind := countingWords[word]; {
		case kind == marksTotal:
			e.Marked = true
		case kind == padsTotal, !strings.ContainsFunc(word, unicode.IsLetter):
		case kind == rulesOutAll, measuresOther(word):
			ruledOut = true
		default:
			isLevel = isLevel || kind == namesLevel
			nouns = append(nouns, word)
		}
	}
	e.name(nouns)
	switch {
	case ruledOut, len(nouns) == 0, isLevel && !strings.Contains(strings.ToLower(header), "total"):
	case usualEvents[string(e.Name)]:
		e.Certainty = UsualEvents
	case len(header) > 1: // i and x are a loop's variables
		e.Certainty = MaybeEvents
	}
	return e
}

// ReadMetricEvents is ReadEvents for the name of a Prometheus metric, where a counter's ends in _total.
func ReadMetricEvents(name string) Events {
	e := ReadEvents(name)
	e.OnlyResets = strings.HasSuffix(name, "_total")
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	if slices.ContainsFunc(runtimePrefixes, hasPrefix) || e.Certainty == MaybeEvents && !e.OnlyResets {
		e.Certainty = NotEvents
	}
	return e
}

// measuresOther reports whether a word says memory, a time or one of the counts that are judged.
func measuresOther(word string) bool {
	switch meanings[word] {
	case resident, memory, partOfMemory, used, descriptors, threads, children, metricSeries, elapsed:
		return true
	case clock:
		return word != "epoch"
	}
	return word == "load" || len(word) > 1 && (numbers.IsUnit(word) || times.Unit(word) != 0)
}

// name takes the last plural for the noun, as in "frames decoded", or else the last word.
func (e *Events) name(words []string) {
	if len(words) == 0 {
		e.Name = "event"
		e.LongName = e.Name
		return
	}
	noun := len(words) - 1
	for i, word := range words {
		if english().Singular(word) != word {
			noun = i
		}
	}
	e.Name = EventName(words[noun])
	others := slices.Delete(words, noun, noun+1)
	e.LongName = catalog.TriggerName(strings.Join(append(others, string(e.Name)), "_"))
	// Failed requests are not the requests, and an agent's own processes are not GPU processes.
	if slices.Contains(others, "failed") || e.Name == catalog.Process {
		e.Name = e.LongName
	}
}
