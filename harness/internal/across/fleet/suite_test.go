package fleet_test

import (
	"fmt"
	"slices"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/across/fleet"
	s "github.com/gpusoak/gpusoak/harness/internal/across/sample"
	"github.com/gpusoak/gpusoak/harness/internal/judge/checks"
	"github.com/gpusoak/gpusoak/harness/result"
)

func TestFleet(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Fleet")
}

const (
	pass         = result.Pass
	fail         = result.Fail
	inconclusive = result.Inconclusive
)

type runs = []*result.Result

// run is on one GPU.
func run(driver, model string, findings ...result.Finding) *result.Result {
	r := s.Run(findings...)
	r.Verdict = checks.Overall(r.Findings)
	r.Node = &result.Node{Driver: driver, Kernel: "6.8", GPUs: []result.GPU{{Name: model}}}
	return r
}

// usual is a run on the driver and the model that most nodes have.
func usual(findings ...result.Finding) *result.Result { return run("570", "H100", findings...) }

func times(n int, r *result.Result) runs { return slices.Repeat(runs{r}, n) }

// cell is nodes on one driver and model, of which some fail a check and some pass it.
func cell(driver, model string, failed, passed int) runs {
	return slices.Concat(
		times(failed, run(driver, model, s.Listed(fail))),
		times(passed, run(driver, model, s.Listed(pass))))
}

// namedFleet makes a fleet of nodes that are numbered after a prefix, with a lost node for each nil.
func namedFleet(prefix string, all ...runs) *result.Fleet {
	var members []fleet.Member
	for i, r := range slices.Concat(all...) {
		m := fleet.Member{Name: fmt.Sprintf("%s%04d", prefix, i), Reason: "it was lost"}
		if r != nil {
			m.Result = fleet.Brief(r)
			m.Reason = ""
		}
		members = append(members, m)
	}
	return fleet.Of(members)
}

func fleetOf(all ...runs) *result.Fleet { return namedFleet("n", all...) }
