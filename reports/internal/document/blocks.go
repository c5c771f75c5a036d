package document

// Block is one of Facts, Findings, Notes, Settled, Files, Table, Command, Panels and Heaps.
// Every format draws each of them, except that only HTML draws Panels and Heaps.
type Block interface {
	empty() bool
}

// Facts is a list of labelled values.
type Facts []Fact

// Fact is a labelled line of text.
type Fact struct {
	Label string
	Value string
}

func (f Facts) empty() bool { return len(f) == 0 }

// Findings are written out in full, the most urgent first.
type Findings struct {
	Items []Finding
	// WithEvidence is set for the findings of one run, beside which HTML shows their figures.
	WithEvidence bool
	// Omitted counts the findings that there was no room for.
	Omitted int
	// Unread are the files that HTML lists beside the findings. Other formats show them in Files.
	Unread []File
}

func (f Findings) empty() bool { return len(f.Items) == 0 && len(f.Unread) == 0 }

// Finding is a finding as it is shown.
type Finding struct {
	Status Status
	// Label is its outcome in lower case: the status, or for a change a word such as "worse".
	Label string
	Title string
	Check string

	Summary  string
	Details  []string
	Notes    []string
	Accepted string
	Next     string
	// Stacks are those of its fastest sites, cut short.
	Stacks []Stack

	// Figures are the measurements behind it.
	Figures Facts
	// HasRate is set when its growth was measured.
	HasRate bool
	// Rule names the detector's rule that decided it, if one did.
	Rule string
	// ChartID is the ID of its chart, if it has one.
	ChartID string
	// HeapID is the ID of its card of sites, if it has one.
	HeapID string
	// LikePrevious is set when the finding before it has the same check and status.
	LikePrevious bool
}

// Notes are what a reader should know of findings that are not written out in full.
type Notes []Note

// Note is one sentence, which says what it is about.
type Note struct {
	Text string
	// ChartID is the ID of its finding's chart, if that has one.
	ChartID string
}

func (n Notes) empty() bool { return len(n) == 0 }

// Settled is the findings that need no action: the advisory ones and the passes.
// It holds them in three forms, of which each format draws one.
type Settled struct {
	Tally string
	// Expanded is set when the reader asked for them all.
	Expanded bool
	// Folded says what the lines and the tables leave out, if they do.
	Folded string

	// Items has every finding, for HTML.
	Items []Finding
	// Advisory and Passes are lines of text.
	Advisory []string
	Passes   []string
	// Tables are for Markdown, and for a page on which Items are not expanded.
	Tables []Table
}

func (s Settled) empty() bool { return len(s.Items) == 0 }

// Files says how the files of an analysis were read: as a list for text, and
// as a table for the other formats.
type Files struct {
	Items []File
	Table Table
}

// File is one file of an analysis.
type File struct {
	Name string
	// Reading says what it was taken for, or that it was not read.
	Reading string
	Notes   []string
	// Error is why it could not be read.
	Error string
}

func (f Files) empty() bool { return len(f.Items) == 0 }

// Command is a line of shell for the reader to copy. It is never wrapped or cut.
type Command struct {
	Title string
	Line  string
}

func (c Command) empty() bool { return c.Line == "" }

// Panels are cards of charts.
type Panels []Panel

// Panel is one card, with rows of charts. Its title may be empty.
type Panel struct {
	Title string
	Note  string
	// Folded panels are routine, and show only their title until they are opened.
	Folded bool
	Rows   [][]Chart
}

func (p Panels) empty() bool { return len(p) == 0 }

// Heaps are cards of allocation sites.
type Heaps []Heap

// Heap is the sites of one traced agent.
type Heap struct {
	ID     string
	Title  string
	Note   string
	Sites  []Site
	Caches []Site
}

// Site is a line that opens to show the evidence.
type Site struct {
	Status *Status // nil for a cache
	Name   string
	// Amount is its growth, or a cache's size.
	Amount string
	Open   bool

	Summary string
	Figures Facts
	Frames  []Frame
	Charts  []Chart // one, or none if it has no samples
}

func (h Heaps) empty() bool { return len(h) == 0 }
