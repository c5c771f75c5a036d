package samples

import (
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
)

// AddUnlessCut is Add for a last line that has no line end. A log that is copied while it is
// being written ends so, in the middle of a cell; but so does many a whole file.
func (c *Collector) AddUnlessCut(t *Track, r *Reading, line string) {
	if t.limit.value > 0 {
		r.Limit = numbers.Size{} // the one from a whole line is surer
	}
	valueIsCut := strings.HasSuffix(line, r.Text) && c.looksCut(t, r.Used)
	if !valueIsCut && !c.hasCutName(t, line) {
		c.Add(t, r)
		return
	}
	c.LeaveOutCut(r.Line)
}

// LeaveOutCut counts a last line that was cut short.
func (c *Collector) LeaveOutCut(line int) {
	c.LeaveOut(1)
	c.Notes.Add("line %d was left out, since it has no line end and looks cut short", line)
}

// looksCut reports whether a value seems to have lost digits, or some of its unit.
func (c *Collector) looksCut(t *Track, value numbers.Size) bool {
	if len(t.samples) == 0 {
		return false
	}
	lostUnit := !value.Unit.Known() || value.Unit.Spelling == numbers.Letter && value.Unit != t.lastUnit
	if t.lastUnit.Known() && lostUnit {
		return true
	}
	previous := t.samples[len(t.samples)-1]
	if value.Ambiguous != 0 || previous.ambiguous != 0 {
		return false
	}
	amount := value.Value
	if t.Column.InBytes() {
		amount *= c.unitOf(t, value.Unit).Bytes()
	}
	// A lost digit divides a value by about ten.
	return amount*5 < previous.value
}

// hasCutName reports whether the line ends in a new name that is the start of a known one.
func (c *Collector) hasCutName(t *Track, line string) bool {
	if len(t.samples) > 0 || !strings.HasSuffix(line, t.Name) {
		return false
	}
	for _, other := range c.tracks {
		if other.Name != t.Name && strings.HasPrefix(other.Name, t.Name) {
			return true
		}
	}
	return false
}
