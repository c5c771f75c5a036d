package matchers

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"

	"github.com/gpusoak/gpusoak/harness/result"
)

// mostShown keeps a message to about a screen.
const mostShown = 12

func explain(headline string, run *Run, findings []result.Finding) string {
	lines := []string{headline, ""}
	for _, f := range findings[:min(len(findings), mostShown)] {
		title := fmt.Sprintf("%s  %s: %s %s", strings.ToUpper(string(f.Verdict)), f.Check, f.Subject, f.Metric)
		lines = append(lines, strings.TrimSpace(title), "  "+f.Summary)
		for _, detail := range f.Details {
			lines = append(lines, "  - "+detail)
		}
		for _, note := range f.Notes {
			lines = append(lines, "  Note: "+note)
		}
		if f.Accepted != "" {
			lines = append(lines, "  Accepted: "+f.Accepted)
		}
		if f.Next != "" {
			lines = append(lines, "  Next: "+f.Next)
		}
		lines = append(lines, "")
	}
	if more := len(findings) - mostShown; more > 0 {
		lines = append(lines, fmt.Sprintf("And %d more.", more))
	}
	if run.Simulated {
		lines = append(lines, "The driver was simulated.")
	}
	if run.Dir != "" {
		lines = append(lines, "Report: "+filepath.Join(run.Dir, "report.html"))
	}
	if run.Run != nil {
		lines = append(lines, "Rerun:  "+run.Run.Rerun)
	}
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// printable escapes what an agent's name or output could do to a terminal.
func printable(line string) string {
	var out strings.Builder
	for _, r := range line {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
