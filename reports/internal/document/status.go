package document

import (
	"strings"

	"github.com/gpusoak/gpusoak/harness/result"
)

// Status is how a finding is shown: its verdict, unless the scenario accepts it
// or it is an inconclusive that does not count.
type Status int

// The statuses, the most urgent first. Findings are listed in this order.
const (
	Fail Status = iota
	Inconclusive
	Accepted
	Advisory
	Pass
)

var statusWords = [...]struct{ name, counted, symbol string }{
	Fail:         {"fail", "failed", "✕"},
	Inconclusive: {"inconclusive", "inconclusive", "?"},
	Accepted:     {"accepted", "accepted", "~"},
	Advisory:     {"advisory", "advisory", "i"},
	Pass:         {"pass", "passed", "✓"},
}

// String is the status in one lower-case word.
func (s Status) String() string { return statusWords[s].name }

// Label is the status in capitals.
func (s Status) Label() string { return strings.ToUpper(s.String()) }

// Symbol tells the statuses apart without colour.
func (s Status) Symbol() string { return statusWords[s].symbol }

// StatusNamed is the status that a verdict cell names, or nil.
func StatusNamed(word string) *Status {
	for status := Fail; status <= Pass; status++ {
		if status.String() == word {
			return &status
		}
	}
	return nil
}

// verdictStatus shows a verdict that it does not know as inconclusive, never as a pass.
func verdictStatus(v result.Verdict) Status {
	switch v {
	case result.Pass:
		return Pass
	case result.Fail:
		return Fail
	}
	return Inconclusive
}

func findingStatus(f result.Finding) Status {
	status := verdictStatus(f.Verdict)
	switch {
	case status != Pass && f.Accepted != "":
		return Accepted
	case status == Inconclusive && f.Advisory:
		return Advisory
	}
	return status
}

// statusCounts is how many findings, nodes or runs have each status.
type statusCounts [Pass + 1]int

// String is as in "1 failed, 12 passed", or empty when nothing was counted.
func (c statusCounts) String() string {
	var parts []string
	for status, n := range c {
		if n > 0 {
			parts = append(parts, Whole(n)+" "+statusWords[status].counted)
		}
	}
	return strings.Join(parts, ", ")
}

// of is as in "3 nodes: 1 failed, 2 passed".
func (c statusCounts) of(noun string) string {
	total := 0
	for _, n := range c {
		total += n
	}
	return count(total, noun) + prefixed(": ", c.String())
}
