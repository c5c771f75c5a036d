package harness

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/record/stored"
)

// named gives each node that lacks a name the first of these that no other node
// has: the host that its run was on, the last part of the run's path, the whole
// path. A run that is listed twice without a name counts once.
func named(nodes []FleetNode) []FleetNode {
	listed := map[string]bool{}
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(n FleetNode) bool {
		if n.Name != "" {
			return false
		}
		place := canonical(n.Run)
		again := listed[place]
		listed[place] = true
		return again
	})
	choices := make([][]string, len(nodes))
	eachRun(len(nodes), func(i int) {
		if n := nodes[i]; n.Name != "" || n.Run == "" {
			choices[i] = []string{n.Name}
		} else {
			choices[i] = slices.Compact([]string{hostOf(n.Run), ownPart(n.Run), n.Run})
		}
	})
	wanted := map[string]int{}
	for _, names := range choices {
		for _, name := range names {
			wanted[name]++
		}
	}
	for i, names := range choices {
		at := slices.IndexFunc(names, func(name string) bool { return name != "" && wanted[name] == 1 })
		if at < 0 {
			at = len(names) - 1
		}
		nodes[i].Name = names[at]
	}
	return nodes
}

// canonical is the same for all the paths that lead to one file.
func canonical(path string) string {
	absolute, _ := filepath.Abs(path)
	resolved, _ := filepath.EvalSymlinks(absolute)
	return cmp.Or(resolved, absolute, path)
}

// ownPart passes over the name that every result has.
func ownPart(run string) string {
	if dir := filepath.Dir(run); storedResultPath(dir) == filepath.Clean(run) && dir != "." {
		run = dir
	}
	return filepath.Base(run)
}

// hostOf is empty for a run that cannot be read, which judging then reports.
func hostOf(run string) string {
	if stored, err := record.Open(run); err == nil {
		return stored.Header.Node.Host
	}
	if r, err := loadResult(run, stored.Brief, JudgeOptions{}); err == nil && r.Node != nil {
		return r.Node.Host
	}
	return ""
}
