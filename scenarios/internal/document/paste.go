package document

import "strings"

// pasteMistakes looks for what editors and web pages put into a file, where the
// parser's own message would not name the cause. It lists every such line, if
// one is next to the line that the parser stopped at; elsewhere they may be
// part of a script.
func pasteMistakes(text string, stoppedAt int) []Mistake {
	var mistakes []Mistake
	near := false
	for i, line := range strings.Split(text, "\n") {
		if cause := pasteCause(line); cause != "" {
			mistakes = append(mistakes, Mistake{i + 1, cause})
			near = near || stoppedAt >= i && stoppedAt <= i+2
		}
	}
	if !near {
		return nil
	}
	return mistakes
}

func pasteCause(line string) string {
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

// withoutIdleTabs unindents blank and comment lines, where YAML allows tabs and
// the parser does not. It is a second try only, as it would alter a block of text.
func withoutIdleTabs(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if rest, tabbed := unindent(line); tabbed && (rest == "" || rest[0] == '#') {
			lines[i] = rest
		}
	}
	return strings.Join(lines, "\n")
}

func unindent(line string) (rest string, tabbed bool) {
	rest = strings.TrimLeft(line, " \t")
	return rest, strings.Contains(line[:len(line)-len(rest)], "\t")
}
