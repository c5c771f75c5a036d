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

const pass, fail, unsure = result.Pass, result.Fail, result.Inconclusive

type runs = []*result.Result

func listed(v result.Verdict) result.Finding { return s.Check("pid-listed", "host", v) }

// run is on one GPU.
func run(driver, model string, findings ...result.Finding) *result.Result {
	r := s.Run(findings...)
	r.Verdict, r.Node = checks.Overall(r.Findings), &result.Node{Driver: driver, Kernel: "6.8", GPUs: []result.GPU{{Name: model}}}
	return r
}

func usual(findings ...result.Finding) *result.Result { return run("570", "H100", findings...) }

func times(n int, r *result.Result) runs { return slices.Repeat(runs{r}, n) }

// cell is nodes of which some fail a check and some pass it.
func cell(driver, model string, failed, passed int) runs {
	return slices.Concat(times(failed, run(driver, model, listed(fail))), times(passed, run(driver, model, listed(pass))))
}

func cutOff(r *result.Result)    { r.Complete = false }
func simulated(r *result.Result) { r.Simulated = true }

// named makes a fleet, with a lost node for each nil.
func named(prefix string, all ...runs) *result.Fleet {
	var members []fleet.Member
	for i, r := range slices.Concat(all...) {
		m := fleet.Member{Name: fmt.Sprintf("%s%04d", prefix, i), Reason: "it was lost"}
		if r != nil {
			m.Result, m.Reason = fleet.Brief(r), ""
		}
		members = append(members, m)
	}
	return fleet.Of(members)
}

func of(all ...runs) *result.Fleet { return named("n", all...) }
