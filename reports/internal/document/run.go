package document

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/result"
)

// run is the result of a run or an analysis, with the layout that it is wanted in.
// Its methods make the blocks.
type run struct {
	*result.Result
	format  Format
	verbose bool
	most    limits
	charts  *charter
	byAgent []agentFindings
}

// runSection is a section, with the parts that it may hold.
type runSection struct {
	Section
	parts []runPart
}

// runPart is a block, and the formats that show it at this place.
type runPart struct {
	in    Format
	block func(run) Block
}

// runSections is the report of a run or an analysis, in order. To add to it,
// write a method that makes a block and give it a line here.
//
// A block is listed more than once where the formats want it at different places:
// a terminal is read from its end, Markdown is cut off at its end, and a page has
// its evidence below the findings.
var runSections = []runSection{
	{Section{}, []runPart{
		{Text | Markdown, run.facts},
		{Text, run.files},
	}},
	{findingsSection, []runPart{
		{everywhere, run.openFindings},
		{everywhere, run.notes},
		{Markdown, run.moreFindings},
		{everywhere, run.summary},
		{Text | Markdown, run.siteTable},
		{Text | Markdown, run.growthByPhase},
		{Markdown, run.rerun},
		{Markdown | HTML, run.traceNext},
		{Text | HTML, run.settledFindings},
		{Text, run.sparklines},
	}},
	{Section{ID: "input", Title: "Input"}, []runPart{
		{Markdown | HTML, run.files},
	}},
	{Section{ID: "sites", Title: "Allocation sites"}, []runPart{
		{HTML, run.heaps},
	}},
	{Section{ID: seriesID, Title: "Series", Note: zoomNote}, []runPart{
		{HTML, run.seriesCharts},
		{HTML, run.costs},
		{HTML, run.growthByPhase},
	}},
	{Section{ID: driverID, Title: "Driver"}, []runPart{
		{everywhere, run.namespaces},
		{HTML, run.tenantCharts},
		{everywhere, run.holders},
		{everywhere, run.idleStretches},
		{HTML, run.workerCharts},
		{HTML, run.workers},
		{HTML, run.latency},
		{HTML, run.survey},
	}},
	{Section{ID: "run", Title: "Run and node"}, []runPart{
		{Markdown, run.settledFindings},
		{Markdown, run.sparklines},
		{HTML, run.facts},
		{HTML, run.rerun},
		{everywhere, run.events},
		{HTML, run.agents},
		{HTML, run.nvmlCalls},
		{HTML, run.phases},
		{HTML, run.actions},
		{HTML, run.gpus},
		{Text, run.rerun},
		{Text, run.traceNext},
	}},
}

const (
	seriesID = "series"
	driverID = "driver"
)

// OfResult is the report of a run or an analysis.
func OfResult(r *result.Result, layout Layout) Document {
	d := runHeading(r)
	d.Suite = runSuite(r)
	tooManyPhases := len(r.Phases) > mostShadedPhases
	if !tooManyPhases {
		d.Phases = r.Phases
	}

	view := run{
		Result:  r,
		format:  layout.Format,
		verbose: layout.Verbose,
		most:    layout.limits(),
		charts:  newCharter(r, len(d.Phases) > 0),
		byAgent: agentsOf(r),
	}
	if view.isCrowded() {
		view.most.findings = shownOfCrowd
	}
	for _, section := range view.sections() {
		if section.ID == seriesID && tooManyPhases {
			section.Note += " There are too many phases to shade."
		}
		var blocks []Block
		for _, part := range section.parts {
			if part.in&layout.Format != 0 {
				blocks = append(blocks, part.block(view))
			}
		}
		d.add(section.Section, view.most.rows, blocks...)
	}
	return d
}

// sections is runSections, but on a page the evidence for the most urgent finding comes first.
func (r run) sections() []runSection {
	sections := slices.Clone(runSections)
	urgent := withStatus(r.Findings, Fail, Inconclusive)
	if r.format != HTML || len(urgent) == 0 || !aboutDriver(urgent[0]) {
		return sections
	}
	series := slices.IndexFunc(sections, func(s runSection) bool { return s.ID == seriesID })
	driver := slices.IndexFunc(sections, func(s runSection) bool { return s.ID == driverID })
	sections[series], sections[driver] = sections[driver], sections[series]
	return sections
}

func aboutDriver(f result.Finding) bool {
	withoutDriver := []string{checkLeak, checkAgentAlive, checkAgentLimit, checkAgentPage, checkRunValid}
	return !slices.Contains(withoutDriver, f.Check)
}
