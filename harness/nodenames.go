package harness

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/record/stored"
)

// nameNodes gives each node that lacks a name the first of these that no other
// node has: the host that its run was on, the last part of the run's path, the
// whole path. A run that is listed twice without a name counts once.
func nameNodes(nodes []FleetNode) []FleetNode {
	nodes = withoutRepeatedRuns(nodes)
	candidates := make([][]string, len(nodes))
	forEachRun(len(nodes), func(i int) { candidates[i] = candidateNames(nodes[i]) })

	uses := map[string]int{}
	for _, names := range candidates {
		for _, name := range names {
			uses[name]++
		}
	}
	for i, names := range candidates {
		at := slices.IndexFunc(names, func(name string) bool { return name != "" && uses[name] == 1 })
		if at < 0 {
			at = len(names) - 1
		}
		nodes[i].Name = names[at]
	}
	return nodes
}

// withoutRepeatedRuns returns a copy, in which no two nameless nodes have the same run.
func withoutRepeatedRuns(nodes []FleetNode) []FleetNode {
	var kept []FleetNode
	seen := map[string]bool{}
	for _, n := range nodes {
		if n.Name == "" {
			path := canonicalPath(n.Run)
			if seen[path] {
				continue
			}
			seen[path] = true
		}
		kept = append(kept, n)
	}
	return kept
}

// candidateNames has the best name first.
func candidateNames(n FleetNode) []string {
	if n.Name != "" || n.Run == "" {
		return []string{n.Name}
	}
	return slices.Compact([]string{hostOfRun(n.Run), runBaseName(n.Run), n.Run})
}

// canonicalPath is the same for all the paths that lead to one file.
func canonicalPath(path string) string {
	absolute, _ := filepath.Abs(path)
	resolved, _ := filepath.EvalSymlinks(absolute)
	return cmp.Or(resolved, absolute, path)
}

// runBaseName is the last part of a run's path. For a result.json it is the
// directory's name, since every result has the same one.
func runBaseName(path string) string {
	dir := filepath.Dir(path)
	if isStoredResult(path) && dir != "." {
		return filepath.Base(dir)
	}
	return filepath.Base(path)
}

// hostOfRun is empty for a run that cannot be read, which judging then reports.
func hostOfRun(path string) string {
	if recorded, err := record.Open(path); err == nil {
		return recorded.Header.Node.Host
	}
	r, err := loadResult(path, stored.Brief, JudgeOptions{})
	if err != nil || r.Node == nil {
		return ""
	}
	return r.Node.Host
}
