package document

import "math"

// Format is what a document will be drawn as. Formats combine into sets with |.
type Format uint

// The formats that are drawn from a document.
const (
	Text Format = 1 << iota
	Markdown
	HTML
	// JUnit takes only the document's heading and its Suite.
	JUnit
)

// everywhere is the formats that draw blocks.
const everywhere = Text | Markdown | HTML

// Layout says what a document is for, which decides its blocks and their lengths.
type Layout struct {
	Format Format
	// Width is the terminal's number of columns, for Text.
	Width int
	// Verbose shows what is routine too.
	Verbose bool
}

// limits are the most that a format shows of each thing.
type limits struct {
	rows       int // of any table
	findings   int // written out in full
	events     int
	holders    int
	stretches  int // of idling
	runs       int // rows in a history's tables
	nodes      int // rows in a fleet's tables
	sparkCells int // characters in a series' sparkline
}

const (
	unlimited = math.MaxInt
	// recentRuns is the newest run and two weeks of nights before it.
	recentRuns  = 15
	listedNodes = 20
	// pageRows and mostShadedPhases keep the page of a month's run under 3 MB.
	pageRows         = 500
	mostShadedPhases = 120_000 // about ten bytes each
)

// limits lets a verbose report list as many nodes, runs and stretches as any table has rows.
func (l Layout) limits() limits {
	most := l.usualLimits()
	if l.Verbose {
		most.nodes = most.rows
		most.runs = most.rows
		most.stretches = most.rows
	}
	return most
}

func (l Layout) usualLimits() limits {
	switch l.Format {
	case HTML:
		return limits{
			rows:      pageRows,
			findings:  pageRows,
			events:    pageRows,
			holders:   pageRows,
			stretches: pageRows,
			runs:      pageRows,
			nodes:     pageRows,
		}
	case Markdown:
		// A Markdown report has a fixed size, and one long section must not use it all.
		return limits{
			rows:       120,
			findings:   30,
			events:     20,
			holders:    60,
			stretches:  40,
			runs:       recentRuns,
			nodes:      listedNodes,
			sparkCells: 16,
		}
	default:
		// Enough rows to see a pattern, and few enough to paste.
		return limits{
			rows:       unlimited,
			findings:   unlimited,
			events:     12,
			holders:    40,
			stretches:  20,
			runs:       recentRuns,
			nodes:      listedNodes,
			sparkCells: min(max(l.Width/5, 8), 20),
		}
	}
}
