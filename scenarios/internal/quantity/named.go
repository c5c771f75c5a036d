package quantity

import (
	"encoding/json"
	"strings"
)

// Named is amounts by name, in a form that == can compare. The zero value has none.
type Named string

// NamedOf takes finite amounts.
func NamedOf(amounts map[string]float64) Named {
	if len(amounts) == 0 {
		return ""
	}
	text, _ := json.Marshal(amounts) // it sorts the names, and fails only for NaN and infinity
	return Named(text)
}

// Amounts gives a new map, which is never nil.
func (n Named) Amounts() map[string]float64 {
	amounts := map[string]float64{}
	_ = json.Unmarshal([]byte(n), &amounts) // it fails only for the zero value
	return amounts
}

// longestName keeps a name short enough for a table's cell.
const longestName = 40

// IsEventName reports whether a budget can name this after its slash, and not be taken for one of another kind.
func IsEventName(name string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyz"
	isWord := name != "" && len(name) <= longestName && strings.Contains(letters, name[:1]) &&
		strings.Trim(name, letters+"0123456789_-") == ""
	switch name {
	case "process", "processes", "proc", "scrape", "scrapes", "time", "load", "month", "months", "year", "years":
		return false
	}
	_, err := timeUnit(name)
	return isWord && err != nil
}
