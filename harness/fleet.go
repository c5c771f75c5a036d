package harness

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/across/fleet"
	"github.com/gpusoak/gpusoak/harness/internal/record/fleetdir"
	"github.com/gpusoak/gpusoak/harness/internal/record/stored"
	"github.com/gpusoak/gpusoak/harness/result"
)

// FleetNode is a node that was to be tested.
type FleetNode struct {
	// Name may be left out for a node with a run: it is then the host that the run
	// was on or, where that does not tell the nodes apart, comes from its path.
	Name string
	// Run is its run directory, finished or not, or a bundle or a result.json.
	// It is empty when the node has none.
	Run string
	// Reason says what went wrong around the run, such as "its pod was evicted".
	// A node with a reason cannot pass, but what its run proves still fails.
	Reason string
	// GPUs is how many the node has, so that those outside its run are listed
	// as untested. Zero is unknown.
	GPUs int
}

// Fleet judges the runs of many nodes together, where they are, and writes
// nothing. A run that cannot be read makes its node inconclusive.
func Fleet(nodes []FleetNode) (*result.Fleet, error) {
	nodes = nameNodes(nodes)
	if err := fleetdir.Vet(manifestOf(nodes)); err != nil {
		return nil, fmt.Errorf("judge the fleet: %w", err)
	}
	members := make([]fleet.Member, len(nodes))
	forEachRun(len(nodes), func(i int) {
		members[i], _ = loadMember(nodes[i], JudgeOptions{})
		if nodes[i].Run != "" {
			members[i].Path, members[i].Report = locateRun("", nodes[i].Run)
		}
	})
	return fleet.Of(members), nil
}

func manifestOf(nodes []FleetNode) []fleetdir.Node {
	manifest := make([]fleetdir.Node, len(nodes))
	for i, n := range nodes {
		manifest[i] = fleetdir.Node{Name: n.Name, HasRun: n.Run != "", Reason: n.Reason, GPUs: n.GPUs}
	}
	return manifest
}

// StoreFleet makes dir a fleet directory, and judges it. It writes the manifest,
// and copies each run to dir/nodes/NAME unless it is there. It may be called
// again as more runs are put there.
//
// saveRun is called, from several goroutines, to write the reports of each run
// that lacks them. The fleet's own reports are the caller's to write.
//
// A run that cannot be read makes its node inconclusive. If only storing went
// wrong, there is both a fleet and an error.
func StoreFleet(
	dir string, nodes []FleetNode, saveRun func(dir string, r *result.Result) error,
) (*result.Fleet, error) {
	nodes = nameNodes(nodes)
	// The manifest is written first, so that if storing is cut short, the missing nodes are noticed.
	manifest := manifestOf(nodes)
	if err := fleetdir.Write(dir, manifest); err != nil {
		return nil, fmt.Errorf("store the fleet in %s: %w", dir, err)
	}
	members := make([]fleet.Member, len(nodes))
	errs := make([]error, len(nodes))
	forEachRun(len(nodes), func(i int) {
		n := nodes[i]
		runPath := fleetdir.RunPath(n.Name)
		destination := filepath.Join(dir, runPath)
		var r *result.Result
		members[i], r = loadMember(n, JudgeOptions{})
		switch {
		case r != nil:
			if err := storeRun(n.Run, destination, r, saveRun); err != nil {
				errs[i] = fmt.Errorf("store the run of %s: %w", n.Name, err)
			}
		case n.Run == "":
			return
		case canonicalPath(n.Run) != canonicalPath(destination):
			// A run that cannot be read is not copied, so only the manifest can keep the cause.
			manifest[i].HasRun = false
			manifest[i].Reason = members[i].WhyNoResult()
			return
		}
		members[i].Path, members[i].Report = locateRun(dir, runPath)
	})
	errs = append(errs, fleetdir.Write(dir, manifest))
	return fleet.Of(members), errors.Join(errs...)
}

// JudgeFleet judges the runs of a fleet directory again, and writes nothing.
// The error is fs.ErrNotExist only when dir is no fleet directory.
func JudgeFleet(dir string, options JudgeOptions) (*result.Fleet, error) {
	manifest, err := fleetdir.Read(dir)
	if err != nil {
		return nil, err
	}
	members := make([]fleet.Member, len(manifest))
	forEachRun(len(manifest), func(i int) {
		listed := manifest[i]
		members[i] = fleet.Member{Name: listed.Name, Reason: listed.Reason, GPUs: listed.GPUs}
		if !listed.HasRun {
			return
		}
		runPath := fleetdir.RunPath(listed.Name)
		n := FleetNode{Name: listed.Name, Run: filepath.Join(dir, runPath), Reason: listed.Reason, GPUs: listed.GPUs}
		members[i], _ = loadMember(n, options)
		members[i].Path, members[i].Report = locateRun(dir, runPath)
	})
	return fleet.Of(members), nil
}

// loadMember also gives the node's whole result, of which the member keeps only a
// little. That is nil when the node has no run, or its run cannot be read.
func loadMember(n FleetNode, options JudgeOptions) (fleet.Member, *result.Result) {
	m := fleet.Member{Name: n.Name, Reason: n.Reason, GPUs: n.GPUs}
	if n.Run == "" {
		return m, nil
	}
	r, err := loadResult(n.Run, stored.Result, options)
	if err == nil && r.Run == nil {
		err = fmt.Errorf("%s is an analysis of logs, and not a run on a node", n.Run)
	}
	if err != nil {
		m.Unread = err
		return m, nil
	}
	m.Result = fleet.Brief(r)
	return m, r
}

// storeRun copies a run into a fleet directory, and saves its reports unless it has final ones.
func storeRun(from, to string, r *result.Result, saveRun func(string, *result.Result) error) error {
	if err := copyRun(from, to); err != nil {
		return err
	}
	// The reports of a run that did not end may be from before its last rows.
	_, report := locateRun("", to)
	if r.Complete && report != "" && pathExists(storedResultPath(to)) {
		return nil
	}
	return saveRun(to, r)
}

func copyRun(from, to string) error {
	info, err := os.Stat(from)
	if err != nil || !info.IsDir() {
		return os.Mkdir(to, 0o755) // of a bundle or a result.json, the result is all that is kept
	}
	if strings.HasPrefix(canonicalPath(filepath.Dir(to))+"/", canonicalPath(from)+"/") {
		return fmt.Errorf("the fleet directory is inside %s: put it elsewhere", from)
	}
	return fleetdir.Adopt(from, to)
}

// locateRun gives the paths of a run and of its HTML report, relative to base.
// Each is empty if it does not exist.
func locateRun(base, runPath string) (path, report string) {
	if pathExists(filepath.Join(base, runPath)) {
		path = runPath
	}
	dir := runPath
	if isStoredResult(runPath) {
		dir = filepath.Dir(runPath)
	}
	page := filepath.Join(dir, "report.html")
	if pathExists(filepath.Join(base, page)) {
		report = page
	}
	return path, report
}
