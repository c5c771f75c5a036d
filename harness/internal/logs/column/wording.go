package column

import (
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

// wording is what the words of a header add up to.
type wording struct {
	has      [numberOfMeanings]bool
	unit     numbers.Unit
	timeUnit time.Duration
	// subject is the part of the header from its first unknown word to its last.
	subject string
}

func readWording(header string) wording {
	var w wording
	words := splitWords(header)
	subjectStart := -1
	for i, word := range words {
		unit, isUnit := numbers.ParseUnit(word.text)
		timeUnit := times.Unit(word.text)
		if len(word.text) == 1 {
			// A letter is a unit only at the end, after what it measures.
			if i == 0 || i < len(words)-1 {
				isUnit = false
				timeUnit = 0
			}
			// "pod b" is a name, and "rss (b)" is in bytes.
			if !w.measuresMemory() && !strings.ContainsAny(header[:word.start], "([") {
				isUnit = false
			}
		}
		if isUnit {
			w.unit = unit
		}
		if timeUnit != 0 {
			w.timeUnit = timeUnit
		}
		if word.meaning != unknown {
			w.has[word.meaning] = true
		} else if !isUnit && timeUnit == 0 {
			if subjectStart < 0 {
				subjectStart = word.start
			}
			w.subject = header[subjectStart:word.end]
		}
	}
	return w
}

func (w wording) measuresMemory() bool {
	return w.has[resident] || w.has[memory] || w.has[partOfMemory]
}

// measure returns the metric that a column with these words would hold.
func (w wording) measure() (catalog.MetricName, Rank) {
	if !w.measuresMemory() && !w.unit.Known() {
		for _, c := range countMetrics {
			if w.has[c.word] {
				return c.metric, Resident
			}
		}
	}
	metric := catalog.Memory
	if w.has[gpu] && !w.has[resident] {
		metric = catalog.GPUMemory
	}
	switch {
	case w.has[partOfMemory]:
		return metric, Partial
	case w.has[resident]:
		return metric, Resident
	case w.has[memory],
		w.has[used] && (w.subject == "" || w.unit.Known()),
		w.has[gpu] && w.unit.Known():
		return metric, General
	case w.subject != "" && !numbers.IsInteger(w.subject):
		return catalog.Memory, Unnamed // "gpu operator" is a program
	}
	return metric, Unnamed
}

// withoutUnit turns "api (MiB)" or api_mib into "api".
func withoutUnit(header string, unit numbers.Unit) string {
	words := splitWords(header)
	if !unit.Known() || len(words) < 2 {
		return header
	}
	last := words[len(words)-1]
	if lastUnit, _ := numbers.ParseUnit(last.text); lastUnit != unit {
		return header
	}
	return strings.TrimRight(header[:last.start], " _-.,([/")
}

// A word is header[start:end], in lower case.
type word struct {
	text       string
	start, end int
	meaning    meaning
}

func wordAt(header string, start, end int) word {
	lower := strings.ToLower(header[start:end])
	return word{text: lower, start: start, end: end, meaning: meanings[lower]}
}

func (w word) known() bool {
	return w.meaning != unknown || numbers.IsUnit(w.text) || times.Unit(w.text) != 0
}

var (
	wordPattern  = text.Regexp(`%|[\pL\pN]+(?:[-.:][\pL\pN]+)*`)
	piecePattern = text.Regexp(`[KMGT]i?B|kB|\p{Lu}?[\p{Ll}\pN]+|\p{Lu}+|\pL+`)
)

func splitWords(header string) []word {
	var words []word
	for _, span := range wordPattern().FindAllStringIndex(header, -1) {
		words = append(words, splitCompound(header, wordAt(header, span[0], span[1]))...)
	}
	return words
}

// splitCompound splits memory.used and heapUsed, but not redis-cache. A compound
// comes apart only when every piece is known, since otherwise it is a name.
func splitCompound(header string, whole word) []word {
	spelled := header[whole.start:whole.end]
	isSimple := strings.Trim(spelled[1:], "abcdefghijklmnopqrstuvwxyz"+numbers.Digits) == ""
	if whole.known() || isSimple {
		return []word{whole}
	}
	var pieces []word
	allKnown := true
	anyUnrelated := false
	for _, span := range piecePattern().FindAllStringIndex(spelled, -1) {
		piece := wordAt(header, whole.start+span[0], whole.start+span[1])
		pieces = append(pieces, piece)
		allKnown = allKnown && piece.known()
		anyUnrelated = anyUnrelated || piece.meaning == unrelated
	}
	// Without hyphens, as in temperature.gpu or VmPeak, one piece is enough to rule the column out.
	if allKnown || anyUnrelated && !strings.Contains(spelled, "-") {
		return pieces
	}
	return []word{whole}
}
