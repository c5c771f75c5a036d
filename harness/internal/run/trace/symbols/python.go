package symbols

import (
	"io"
	"regexp"
	"slices"
	"strings"
)

// largestSource is more than any file that a person wrote.
const largestSource = 8 << 20

var definition = regexp.MustCompile(`^\s*(?:async\s+)?(?:def|class)\s+([\pL\pN_]+)`)

// PythonFunction names the function around a line, with its classes, since tracemalloc gives only
// the line. It goes by the indentation, and is empty if the source cannot be read.
func (f *Files) PythonFunction(file string, line int) string {
	source := f.source(file)
	if line < 1 || line > len(source) {
		return ""
	}
	var names []string
	depth := indentation(source[line-1])
	for _, text := range slices.Backward(source[:line-1]) {
		if indentation(text) >= depth || !beginsBlock(text) {
			continue
		}
		depth = indentation(text)
		if match := definition.FindStringSubmatch(text); match != nil {
			names = slices.Insert(names, 0, match[1])
		}
	}
	if names == nil {
		return "<module>"
	}
	return strings.Join(names, ".")
}

var compoundStatement = regexp.MustCompile(`^\s*(async|def|class|if|elif|else|for|while|with|try|except|finally)\b`)

// beginsBlock leaves out comments, closing brackets and the text of long strings, which may be indented less.
func beginsBlock(line string) bool { return compoundStatement.MatchString(line) }

func indentation(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

func (f *Files) source(path string) []string {
	lines, known := f.sources[path]
	if known || strings.HasPrefix(path, "<") {
		return lines
	}
	if file, err := f.open(path); err == nil {
		text, _ := io.ReadAll(io.LimitReader(file, largestSource)) // a part of it is as good
		file.Close()
		lines = strings.Split(string(text), "\n")
	}
	f.sources[path] = lines
	return lines
}
