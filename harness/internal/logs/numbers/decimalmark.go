package numbers

import (
	"math"

	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
)

// MarkEvidence is what a log has shown about its decimal mark. What 1,234 means
// can be decided only when the whole log has been seen.
type MarkEvidence struct {
	// Semicolons is set when they separate cells, as they do where the comma is the decimal mark.
	Semicolons bool

	pointProved bool
	commaProved bool
	// ambiguities has one example for each mark.
	ambiguities map[Mark]Ambiguity
}

// Ambiguity is a number such as 1,234, whose mark may be decimal or may separate thousands.
type Ambiguity struct {
	Line int
	Text string
	// Whole is set when nobody would print fractions of its unit.
	Whole bool
}

// Observe takes note of the decimal mark that a number proves, if it proves one.
func (e *MarkEvidence) Observe(n Number) {
	switch n.proves {
	case Point:
		e.pointProved = true
	case Comma:
		e.commaProved = true
	}
}

// AddAmbiguity records a number whose mark must be decided. The first is kept as
// the example, unless a later one could have fractions and the first could not.
func (e *MarkEvidence) AddAmbiguity(mark Mark, a Ambiguity) {
	if e.ambiguities == nil {
		e.ambiguities = map[Mark]Ambiguity{}
	}
	first, seen := e.ambiguities[mark]
	if !seen || first.Whole && !a.Whole {
		e.ambiguities[mark] = a
	}
}

// Thousands is the set of marks that separate thousands in a log's ambiguous numbers.
type Thousands map[Mark]bool

// Decide says what the ambiguous marks are. The flag is the value of --decimal, or empty.
func (e *MarkEvidence) Decide(flag string, notes *text.Notes) (Thousands, error) {
	thousands := Thousands{}
	for _, mark := range []Mark{Point, Comma} {
		example, ambiguous := e.ambiguities[mark]
		if !ambiguous {
			continue
		}
		unproved := !e.pointProved && !e.commaProved
		quoted := text.Quote(example.Text)
		switch {
		case flag != "":
			thousands[mark] = (mark == Point) != (flag == "point")
		case e.pointProved != e.commaProved:
			thousands[mark] = (mark == Point) != e.pointProved
		case unproved && example.Whole && (mark == Comma || e.Semicolons):
			thousands[mark] = true
			notes.Add("the mark in %s on line %d was taken to separate thousands; --decimal overrides that",
				quoted, example.Line)
		case unproved && !example.Whole && mark == Point && !e.Semicolons:
			notes.Add("the point in %s on line %d was taken for the decimal mark; --decimal overrides that",
				quoted, example.Line)
		default:
			return nil, text.LineError(example.Line,
				"%s may hold a decimal mark or a thousands separator: pass --decimal point or --decimal comma", quoted)
		}
	}
	return thousands, nil
}

// AsThousands corrects the value of an ambiguous number whose mark separated thousands.
func AsThousands(value float64) float64 {
	return math.Round(value * 1000)
}
