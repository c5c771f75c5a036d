// Package pattern has the regular expression that a user gives with --pattern, and proposes
// one for a log that no format reads.
package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The names of a pattern's groups. Only Value is needed.
const (
	Value = "value"
	Time  = "time"
	Name  = "name"
	// GPU is the index of the GPU, and makes the values GPU memory even if it is empty.
	GPU  = "gpu"
	unit = "unit"
)

// Pattern says where a line has its samples.
type Pattern struct {
	expression *regexp.Regexp
	// groups are the names of the groups, each once, without the unit.
	groups []string
}

// Compile checks a pattern. Besides the usual groups, it may have one for each of the running totals.
func Compile(expression string, totals []string) (*Pattern, error) {
	compiled, err := regexp.Compile(expression)
	if err != nil {
		return nil, fmt.Errorf("--pattern: %w", err)
	}
	p := &Pattern{expression: compiled}
	legal := slices.Concat([]string{"", Value, Time, Name, GPU, unit}, totals)
	for _, group := range compiled.SubexpNames() {
		if !slices.Contains(legal, group) {
			return nil, fmt.Errorf("--pattern has a group named %q: the names are value, time, name, unit, gpu, "+
				"and those given to --trigger", group)
		}
		if group != "" && group != unit && !p.Has(group) {
			p.groups = append(p.groups, group)
		}
	}
	if !p.Has(Value) {
		return nil, errors.New(`--pattern has no group named value: put (?P<value>…) around the number, ` +
			`as in 'holds (?P<value>[\d.]+ MB)'`)
	}
	return p, nil
}

// Has reports whether the pattern has a group.
func (p *Pattern) Has(group string) bool {
	return slices.Contains(p.groups, group)
}

// Groups names the cells of a row.
func (p *Pattern) Groups() []string {
	return p.groups
}

// Rows returns the cells of the line's first match, or of each match if they have names.
// A unit is put into the cell of its value.
func (p *Pattern) Rows(line string) [][]string {
	most := 1
	if p.Has(Name) || p.Has(GPU) {
		most = -1
	}
	var rows [][]string
	for _, match := range p.expression.FindAllStringSubmatch(line, most) {
		var cells []string
		for _, group := range p.groups {
			cell := p.captured(match, group)
			if group == Value && cell != "" {
				cell = strings.TrimSpace(cell + " " + p.captured(match, unit))
			}
			cells = append(cells, cell)
		}
		rows = append(rows, cells)
	}
	return rows
}

// captured returns the text of the first group of this name that has any, since each alternative may have its own.
func (p *Pattern) captured(match []string, group string) string {
	for i, name := range p.expression.SubexpNames() {
		if name == group && match[i] != "" {
			return strings.TrimSpace(match[i])
		}
	}
	return ""
}
