package document

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gpusoak/gpusoak/harness/result"
)

// Most facts of a result are optional. These helpers give an empty string for
// one that is absent, and join leaves empty strings out.

func join(separator string, parts ...string) string {
	kept := slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" })
	return strings.Join(kept, separator)
}

// list is as in "a, b and c".
func list(items []string) string {
	if len(items) < 2 {
		return join("", items...)
	}
	return join(", ", items[:len(items)-1]...) + " and " + items[len(items)-1]
}

// some is a list that names its first few items, and counts the rest.
func some(items []string) string {
	const mostNamed = 4
	if len(items) <= mostNamed {
		return list(items)
	}
	named := items[:mostNamed-1]
	return join(", ", named...) + " and " + count(len(items)-len(named), "other")
}

func textIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func prefixed(prefix, value string) string {
	return textIf(value != "", prefix+value)
}

func suffixed(value, suffix string) string {
	return textIf(value != "", value+suffix)
}

// inParentheses includes the space before them.
func inParentheses(value string) string {
	return textIf(value != "", " ("+value+")")
}

// count writes n with its noun, as in "1 scrape" and "2 processes".
func count(n int, noun string) string {
	if n != 1 {
		noun = plural(noun)
	}
	return Whole(n) + " " + noun
}

// plural is for the regular nouns of a report.
func plural(noun string) string {
	switch {
	case strings.HasSuffix(noun, "ss"):
		return noun + "es"
	case strings.HasSuffix(noun, "s"):
		return noun // an action's name, such as keys
	}
	return noun + "s"
}

func capitalized(s string) string {
	first, size := utf8.DecodeRuneInString(s)
	if size == 0 {
		return s
	}
	return string(unicode.ToUpper(first)) + s[size:]
}

// metricName is what people call a metric. Most go by their own names.
func metricName(m result.Metric) string {
	return cmp.Or(metricLabels[string(m)], string(m))
}

// subjectMetric is as in "exporter memory".
func subjectMetric(subject string, m result.Metric) string {
	return join(" ", subject, metricName(m))
}

// eventName is one event of a trigger. Most go by the trigger's name.
func eventName(trigger string) string {
	return cmp.Or(eventLabels[trigger], trigger)
}
