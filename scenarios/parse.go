package scenarios

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/scenarios/internal/document"
	"github.com/gpusoak/gpusoak/scenarios/internal/quantity"
	"github.com/gpusoak/gpusoak/scenarios/internal/wording"
	"github.com/gpusoak/gpusoak/scenarios/internal/yamlstruct"
)

// mostProblems keeps the error for a file that is no scenario at all to a screen.
const mostProblems = 25

// Parse reads a scenario strictly, fills in its defaults and validates it. The
// error has a line for each mistake, as "file:line: key: cause". file is used
// only there and for the default name.
func Parse(file string, data []byte) (*Scenario, error) {
	root, mistakes := document.Read(data)
	var problems []yamlstruct.Problem
	for _, mistake := range mistakes {
		problems = append(problems, yamlstruct.Problem{Line: mistake.Line, Cause: mistake.Cause})
	}
	if root == nil {
		return nil, joinProblems(file, problems)
	}
	if problem, newer := newerVersion(root); newer {
		return nil, joinProblems(file, []yamlstruct.Problem{problem})
	}

	scenario := new(Scenario)
	format := fileFormat()
	reading := yamlstruct.Decode(format, root, scenario)
	v := validator{keys: format.Keys, written: reading.Has, add: reading.Add}
	v.writtenZeros(scenario)
	scenario.fillDefaults(file)
	v.scenario(scenario)
	if err := joinProblems(file, append(problems, reading.Problems...)); err != nil {
		return nil, err
	}
	return scenario, nil
}

// newerVersion reports a file in a newer format. That comes before any other
// check, because such a file's unknown keys are not mistakes.
func newerVersion(root *document.Node) (yamlstruct.Problem, bool) {
	for _, entry := range root.Entries {
		if entry.Key != "version" {
			continue
		}
		version, err := quantity.Integer(entry.Value.Text)
		if err == nil && version > formatVersion {
			cause := fmt.Sprintf("the file is in format %d and this gpusoak reads format %d; upgrade gpusoak",
				version, formatVersion)
			return yamlstruct.Problem{Path: "version", Line: entry.Line, Cause: cause}, true
		}
	}
	return yamlstruct.Problem{}, false
}

// joinProblems makes one error of problems, in the order of their lines. It is nil for none.
func joinProblems(file string, problems []yamlstruct.Problem) error {
	if len(problems) == 0 {
		return nil
	}
	slices.SortStableFunc(problems, func(a, b yamlstruct.Problem) int { return cmp.Compare(a.Line, b.Line) })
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
