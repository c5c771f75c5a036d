// Package builtin holds the text of the scenarios that ship in the binary.
package builtin

import (
	"embed"
	"strings"
)

const extension = ".yaml"

//go:embed *.yaml
var files embed.FS

// Names lists the scenarios in alphabetical order.
func Names() []string {
	entries, _ := files.ReadDir(".") // the embedded root always exists
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = strings.TrimSuffix(entry.Name(), extension)
	}
	return names
}

// Source returns a scenario's file, and whether there is one of that name.
func Source(name string) ([]byte, bool) {
	data, err := files.ReadFile(name + extension)
	return data, err == nil
}
