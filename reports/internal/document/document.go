// Package document turns every kind of result into one Document: sections of
// typed blocks, already worded and in order, with no markup. The text, markdown
// and html packages only draw blocks, so a new section is added here alone.
//
// Verdicts, figures and trends are taken from the result as they stand. Its
// strings must have been through package sanitize.
package document

import (
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/result"
)

// Document is a report, ready to be drawn in the format that it was laid out for.
type Document struct {
	// Name says what the report is about, such as a scenario.
	Name string
	// Context says where and when, in a few words. It may be empty.
	Context string
	Status  Status
	// Tally counts the outcomes, as in "1 failed, 12 passed".
	Tally string
	// Caveats are the reasons not to take the verdict at face value.
	Caveats  []Fact
	Sections []Section
	// Phases are drawn behind the charts that are Shaded.
	Phases []result.Phase
	// Suite is the same report as test cases.
	Suite Suite
}

// Headline is the tally with the caveats that must be shown wherever the verdict is.
func (d Document) Headline() string {
	return d.Tally + d.caveatSuffix()
}

// Title is the name with those caveats.
func (d Document) Title() string {
	return d.Name + d.caveatSuffix()
}

// caveatSuffix is as in " (simulated, incomplete)", or empty.
func (d Document) caveatSuffix() string {
	var labels []string
	for _, caveat := range d.Caveats {
		labels = append(labels, strings.ToLower(caveat.Label))
	}
	return inParentheses(join(", ", labels...))
}

// Blocks lists the blocks of all sections, for formats that do not mark sections.
func (d Document) Blocks() []Block {
	var blocks []Block
	for _, section := range d.Sections {
		blocks = append(blocks, section.Blocks...)
	}
	return blocks
}

// Section is a group of blocks. Only HTML shows the grouping: the other formats
// draw the blocks one after another.
type Section struct {
	// ID is the section's anchor. Without one, its blocks sit directly on the page.
	ID    string
	Title string
	// Note is shown under the title.
	Note string
	// Untitled sections have no heading and no link. Only screen readers get their title.
	Untitled bool
	// Tiled sections set their blocks side by side where they fit.
	Tiled  bool
	Blocks []Block
}

// findingsSection comes straight after the verdict, so it needs no heading.
var findingsSection = Section{ID: "findings", Title: "Findings", Untitled: true}

// zoomNote heads a section that has charts.
const zoomNote = "Drag across a chart to zoom, and double-click to zoom out. Vertical axes need not start at zero."

// add appends a section with those of the blocks that have something to show,
// and tables cut to rows. A heading with nothing under it is left out.
func (d *Document) add(section Section, rows int, blocks ...Block) {
	for _, block := range slices.DeleteFunc(blocks, Block.empty) {
		if table, ok := block.(Table); ok {
			block = table.head(rows)
		}
		section.Blocks = append(section.Blocks, block)
	}
	if len(section.Blocks) > 0 || section.Untitled {
		d.Sections = append(d.Sections, section)
	}
}
