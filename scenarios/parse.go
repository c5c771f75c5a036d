package scenarios

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/scenarios/internal/binding"
	"github.com/gpusoak/gpusoak/scenarios/internal/document"
	"github.com/gpusoak/gpusoak/scenarios/internal/quantity"
	"github.com/gpusoak/gpusoak/scenarios/internal/wording"
)

// mostProblems keeps the error for a file that is no scenario at all to a screen.
const mostProblems = 25

// Parse reads a scenario strictly, fills in its defaults and validates it. The
// error has a line for each mistake, as "file:line: key: cause". file is used
// only there and for the default name.
func Parse(file string, data []byte) (*Scenario, error) {
	root, mistakes := document.Read(data)
	var problems []binding.Problem
	for _, mistake := range mistakes {
		problems = append(problems, binding.Problem{Line: mistake.Line, Cause: mistake.Cause})
	}
	if root == nil {
		return nil, report(file, problems)
	}
	if problem, newer := newerVersion(root); newer {
		return nil, report(file, []binding.Problem{problem})
	}

	scenario, format := new(Scenario), fileFormat()
	reading := binding.Decode(format, root, scenario)
	scenario.complete(file)
	validator{keys: format.Keys, written: reading.Has, add: reading.Add}.scenario(scenario)
	if err := report(file, append(problems, reading.Problems...)); err != nil {
		return nil, err
	}
	return scenario, nil
}

// newerVersion is looked for first, since a newer file's keys are not mistakes.
func newerVersion(root *document.Node) (binding.Problem, bool) {
	for _, entry := range root.Entries {
		if version, err := quantity.Integer(entry.Value.Text); entry.Key == "version" && err == nil && version > formatVersion {
			return binding.Problem{Path: "version", Line: entry.Line, Cause: fmt.Sprintf(
				"the file is in format %d and this gpusoak reads format %d; upgrade gpusoak", version, formatVersion)}, true
		}
	}
	return binding.Problem{}, false
}

// report joins problems in the order of their lines. It is nil for none.
func report(file string, problems []binding.Problem) error {
	if len(problems) == 0 {
		return nil
	}
	slices.SortStableFunc(problems, func(a, b binding.Problem) int { return cmp.Compare(a.Line, b.Line) })
	var lines []string
	for _, problem := range problems[:min(len(problems), mostProblems)] {
		line := problem.Cause
		if problem.Path != "" {
			line = string(problem.Path) + ": " + line
		}
		if problem.Line > 0 {
			line = fmt.Sprintf("%s:%d: %s", wording.Printable(file), problem.Line, line)
		}
		lines = append(lines, line)
	}
	if more := len(problems) - mostProblems; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return errors.New(strings.Join(lines, "\n"))
}
