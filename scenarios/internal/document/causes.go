package document

import "strings"

// likelyCauses explains a syntax error by what editors and web pages put into a
// file, which the parser's own message would not name. It lists every such line,
// but only if one is next to the line that the parser stopped at: elsewhere they
// may be part of a script.
func likelyCauses(text string, stoppedAt int) []Mistake {
	var mistakes []Mistake
	near := false
	for i, line := range strings.Split(text, "\n") {
		cause := likelyCause(line)
		if cause == "" {
			continue
		}
		number := i + 1
		mistakes = append(mistakes, Mistake{number, cause})
		if stoppedAt >= number-1 && stoppedAt <= number+1 {
			near = true
		}
	}
	if !near {
		return nil
	}
	return mistakes
}

func likelyCause(line string) string {
	rest, tabbed := unindent(line)
	switch {
	case rest == "" || rest[0] == '#':
		return ""
	case tabbed:
		return "the line is indented with a tab; YAML allows only spaces there"
	case strings.HasPrefix(rest, "```"):
		return "the line is a Markdown code fence, not YAML; remove it"
	case strings.Contains(rest, ":\u00a0") || strings.HasPrefix(rest, "-\u00a0"):
		return "the line has a no-break space, as text copied from a web page can; use a plain space"
	}
	return ""
}

// unindent removes a line's indentation, and reports whether that had a tab.
func unindent(line string) (rest string, tabbed bool) {
	rest = strings.TrimLeft(line, " \t")
	return rest, strings.Contains(line[:len(line)-len(rest)], "\t")
}
