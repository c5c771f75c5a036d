package harness

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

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
	nodes = named(nodes)
	if err := fleetdir.Vet(manifestOf(nodes)); err != nil {
		return nil, fmt.Errorf("judge the fleet: %w", err)
	}
	members := make([]fleet.Member, len(nodes))
	eachRun(len(nodes), func(i int) {
		if members[i], _ = loadMember(nodes[i], JudgeOptions{}); nodes[i].Run != "" {
			members[i].Path, members[i].Report = locate("", nodes[i].Run)
		}
	})
	return fleet.Of(members), nil
}

func manifestOf(nodes []FleetNode) []fleetdir.Node {
	listed := make([]fleetdir.Node, len(nodes))
	for i, n := range nodes {
		listed[i] = fleetdir.Node{Name: n.Name, HasRun: n.Run != "", Reason: n.Reason, GPUs: n.GPUs}
	}
	return listed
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
func StoreFleet(dir string, nodes []FleetNode, saveRun func(dir string, r *result.Result) error) (*result.Fleet, error) {
	nodes = named(nodes)
	// The manifest comes first, so that a node is missed if storing is cut short.
	listed := manifestOf(nodes)
	if err := fleetdir.Write(dir, listed); err != nil {
		return nil, fmt.Errorf("store the fleet in %s: %w", dir, err)
	}
	members, errs := make([]fleet.Member, len(nodes)), make([]error, len(nodes))
	eachRun(len(nodes), func(i int) {
		n, place := nodes[i], fleetdir.RunPath(nodes[i].Name)
		var r *result.Result
		switch members[i], r = loadMember(n, JudgeOptions{}); {
		case r != nil:
			if err := storeRun(n.Run, filepath.Join(dir, place), r, saveRun); err != nil {
				errs[i] = fmt.Errorf("store the run of %s: %w", n.Name, err)
			}
		case n.Run == "":
			return
		case canonical(n.Run) != canonical(filepath.Join(dir, place)):
			// What cannot be read is not copied, so only the manifest can keep the cause.
			listed[i].HasRun, listed[i].Reason = false, members[i].Lack()
			return
		}
		members[i].Path, members[i].Report = locate(dir, place)
	})
	return fleet.Of(members), errors.Join(append(errs, fleetdir.Write(dir, listed))...)
}

// JudgeFleet judges the runs of a fleet directory again, and writes nothing.
// The error is fs.ErrNotExist only when dir is no fleet directory.
func JudgeFleet(dir string, options JudgeOptions) (*result.Fleet, error) {
	listed, err := fleetdir.Read(dir)
	if err != nil {
		return nil, err
	}
	members := make([]fleet.Member, len(listed))
	eachRun(len(listed), func(i int) {
		n, place := FleetNode{Name: listed[i].Name, Reason: listed[i].Reason, GPUs: listed[i].GPUs}, fleetdir.RunPath(listed[i].Name)
		if listed[i].HasRun {
			n.Run = filepath.Join(dir, place)
		}
		if members[i], _ = loadMember(n, options); listed[i].HasRun {
			members[i].Path, members[i].Report = locate(dir, place)
		}
	})
	return fleet.Of(members), nil
}

// eachRun visits few at once, as judging a long record takes much memory.
func eachRun(runs int, visit func(i int)) {
	const mostAtOnce = 4
	var group errgroup.Group
	group.SetLimit(min(mostAtOnce, runtime.GOMAXPROCS(0)))
	for i := range runs {
		group.Go(func() error {
			visit(i)
			return nil
		})
	}
	_ = group.Wait() // no visit fails
}

// loadMember also gives the whole result, of which the member keeps little.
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

func storeRun(from, to string, r *result.Result, saveRun func(string, *result.Result) error) error {
	var err error
	if info, _ := os.Stat(from); info != nil && info.IsDir() {
		if strings.HasPrefix(canonical(filepath.Dir(to))+"/", canonical(from)+"/") {
			return fmt.Errorf("the fleet directory is inside %s: put it elsewhere", from)
		}
		err = fleetdir.Adopt(from, to)
	} else {
		err = os.Mkdir(to, 0o755) // of a bundle or a result.json, the result is all that is kept
	}
	// The reports of a run that did not end may be from before its last rows.
	if _, report := locate("", to); err != nil || report != "" && r.Complete && exists(storedResultPath(to)) {
		return err
	}
	return saveRun(to, r)
}

// locate gives the paths of a run and its report below base, where they exist.
func locate(base, run string) (path, report string) {
	if exists(filepath.Join(base, run)) {
		path = run
	}
	if filepath.Clean(run) == storedResultPath(filepath.Dir(run)) {
		run = filepath.Dir(run)
	}
	if html := filepath.Join(run, "report.html"); exists(filepath.Join(base, html)) {
		report = html
	}
	return path, report
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
