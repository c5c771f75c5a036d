package logs

import "math"

// markEvidence is what a log has shown about its decimal mark. A spelling
// such as 1,234 can only be settled once the whole log has been seen.
type markEvidence struct {
	point, comma bool // some number proves this to be the decimal mark
	semicolons   bool // as saved where the comma is the decimal mark
	doubts       map[mark]doubtfulNumber
}

// A doubtfulNumber is the first number that needs its mark settled.
type doubtfulNumber struct {
	line int
	text string
	// whole is set when the unit is too small for anyone to print fractions of it.
	whole bool
}

func (e *markEvidence) see(n number) {
	e.point = e.point || n.shows == point
	e.comma = e.comma || n.shows == comma
}

func (e *markEvidence) doubt(m mark, d doubtfulNumber) {
	if first, seen := e.doubts[m]; !seen || first.whole && !d.whole {
		e.doubts[m] = d
	}
}

// groupingMarks tells which of the doubtful marks separate thousands.
func (c *collector) groupingMarks() (map[mark]bool, error) {
	grouping, e := map[mark]bool{}, c.marks
	for _, m := range []mark{point, comma} {
		d, doubted := e.doubts[m]
		switch {
		case !doubted:
		case c.opts.Decimal != "":
			grouping[m] = (m == point) != (c.opts.Decimal == "point")
		case e.point != e.comma:
			grouping[m] = (m == point) != e.point
		case !e.point && d.whole && (m == comma || e.semicolons):
			grouping[m] = true
			c.notes.add("the mark in %s on line %d was taken to separate thousands; --decimal overrides that", excerpt(d.text), d.line)
		case !e.point && !d.whole && m == point && !e.semicolons:
			c.notes.add("the point in %s on line %d was taken for the decimal mark; --decimal overrides that", excerpt(d.text), d.line)
		default:
			return nil, lineError(d.line, "%s may hold a decimal mark or a thousands separator: pass --decimal point or --decimal comma", excerpt(d.text))
		}
	}
	return grouping, nil
}

// thousandfold corrects a value whose mark separated thousands, and so was whole.
func thousandfold(value float64) float64 { return math.Round(value * 1000) }
