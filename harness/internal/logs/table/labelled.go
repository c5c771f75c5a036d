package table

import (
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
)

const sizePattern = `\d(?:[\d.,]*\d)?(?: ?/ ?\d[\d.]*)? ?(?:[kmgt]i?b|bytes)\b(?:/s|(?: ?/ ?\d[\d.]* ?[kmgt]i?b\b)?)`

var (
	// labelledValue captures a name, an occasion such as "after step 5", a unit, and then
	// a value after a colon or an equals sign, or else a size after a space.
	labelledValue = text.Regexp(`(?i)` +
		`([a-z][\w.]*)((?: (?:before|after|during|at)(?: [\w-]+){0,3})?)((?: ?[(\[]\w+[)\]])?)` +
		`(?:['"]?\s*[=:]\s*("[^"]*"|'[^']*'|` + sizePattern + `|[^\s,;|)}]+)|(?: is)? +(` + sizePattern + `))`)
	// heading captures a word that stands over the next label, as in "GPU memory - used: 5MiB" and "[GPU] mem 5MiB".
	heading = text.Regexp(`(?i)\b(gpu \d+|gpu|cuda|vram|ram|mem|memory|heap)(?: usage| stats)?` +
		`(?:\]|:| \p{Pd}| \|) +((?:used|total|free|alloc\w*|mem\w*|rss)\b(?: \w+)?\s*[=:]|(?:mem\w*|used) +\d)`)
	// gpuIndex captures the 0 of "cuda:0 allocated", unless that is the value of another label.
	gpuIndex = text.Regexp(`(?i)(^|\[|[^=:] )(?:cuda|gpu):?(\d+)(\]?:? +(?:mem|used|alloc))`)
	// endsWithGPUMemory matches a text in which the memory that was last spoken of is the GPU's.
	endsWithGPUMemory = text.Regexp(`(?i)((gpu|cuda)( \d+)? (mem\w*|ram)|vram)` +
		`([\W\d]|total|free|reserved|[mg]i?b)+$`)
	lastWord = text.Regexp(`(?i)(?:(gpu) \d+|([a-z]+)) $`)
	// counts matches the numbers and brackets in a text, and captures the numbers that say whose it is.
	counts = text.Regexp(`(?i)((?:rank|worker|replica|gpu|cuda|pid)[ :_-]?\d+)|[\d\[\]]+`)
)

// contextHeader heads the words around a line's first label, which may turn out to name the series.
const contextHeader = "the text around the label"

// readLabelled takes a row that names its own values, as rss=12MiB and "VmRSS: 1234 kB" do.
func (r *reader) readLabelled(l Line) bool {
	l.Text = joinHeadings(l.Text)
	var names, cells []string
	from := 0
	for _, match := range labelledValue().FindAllStringSubmatchIndex(l.Text, -1) {
		start, end := max(match[8], match[10]), match[1]
		// In "Heap: 24102 358 23310" the word labels the row, not its first number.
		if next, _ := text.CutField(l.Text[end:]); numbers.CountDigits(next) > 0 && match[8] >= 0 {
			return false
		}
		if !strings.Contains(l.Text[match[7]:start], "=") {
			from = 0 // but in phase=free rss=5MB, "free" is no part of the label
		}
		label := wholeLabel(l.Text[from:match[2]], l.Text[match[2]:match[3]])
		isAllocated := strings.EqualFold(label, "allocated")
		if isAllocated && match[8] < 0 {
			continue // "Allocated 64 MB for a buffer" is an event
		}
		if (isAllocated || strings.EqualFold(label, "used")) && endsWithGPUMemory().MatchString(l.Text[:match[2]]) {
			label = "GPU " + label
		}
		if names == nil {
			if !l.Time.Known() {
				l.Time, _ = findTime(l.Text[:match[2]])
			}
			context := strings.TrimSuffix(l.Text[:match[3]], label) + l.Text[match[4]:match[5]]
			names = []string{contextHeader}
			cells = []string{strings.Trim(counts().ReplaceAllString(context, "$1"), ornaments)}
		}
		names = append(names, label+l.Text[match[6]:match[7]])
		cells = append(cells, strings.Trim(l.Text[start:end], `"'`))
		from = end
	}
	return l.ReadRecord(names, cells)
}

// joinHeadings makes a heading a part of the label after it.
func joinHeadings(line string) string {
	lower := strings.ToLower(line)
	isInLine := func(word string) bool { return strings.Contains(lower, word) }
	if !slices.ContainsFunc([]string{"gpu", "cuda", "mem", "ram", "heap"}, isInLine) {
		return line // the patterns are slow
	}
	return heading().ReplaceAllString(gpuIndex().ReplaceAllString(line, "${1}GPU $2$3"), "$1 $2")
}

// wholeLabel adds the words before a known name that change its meaning. "Memory left" stays unknown.
func wholeLabel(before, name string) string {
	for column.Qualifies(name) || column.NamesMemory(name) || strings.Contains(name, " ") {
		match := lastWord().FindStringSubmatch(before[max(0, len(before)-20):])
		if match == nil || !column.Qualifies(match[1]+match[2]) {
			break
		}
		name = match[0] + name
		before = strings.TrimSuffix(before, match[0])
	}
	return name
}

// ReadRecord reads values that each have a name, in the dialect that has those names.
// It returns false if they are not a sample.
func (l Line) ReadRecord(names, cells []string) bool {
	r := l.reader
	isTable := r.sawHeader && r.rows > 0
	if len(names) == 0 || isTable || r.Forced != nil && !r.Forced.LabelledRows {
		return false
	}
	rowErr := r.rowErr
	w := row{cells: cells, leadingTime: l.Time, standalone: true}
	key := strings.Join(names, "=")
	taken := r.readUnderImpliedHeader(key, w, func() *header { return r.labelledHeader(names) })
	r.rowErr = rowErr // prose has colons too, so a failure here is not a bad row
	return taken || r.readTotalLine(r.impliedLayouts[key], w)
}

func (r *reader) labelledHeader(names []string) *header {
	h := r.newHeader(r.recognise(names), names)
	h.origin = fromLabels
	// A bare "used" may be said of a disk.
	namesMemory := slices.ContainsFunc(names, column.NamesMemory)
	for i := range h.columns {
		switch col := &h.columns[i]; {
		case col.Header == contextHeader:
			col.Role = column.Tag
		case col.IsUnnamedValue(), col.Role == column.Value && col.InBytes() && !namesMemory:
			col.Role = column.Ignored
		case col.Metric == catalog.GPUMemory && numbers.IsInteger(col.Subject):
			col.Subject = column.GPUPrefix + col.Subject
		}
	}
	return h
}
