package checks

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

// hasGPUFault reports whether the run tests the driver, and any GPU of the node was lost or broken.
// A run that only watches agents may hear of a loss too, and needs no GPU.
func hasGPUFault(run *state.Run) bool {
	if !slices.Contains(run.Header().Checks, catalog.DriverHealthCheck) {
		return false
	}
	return slices.ContainsFunc(run.Events(), func(event state.Event) bool {
		return event.Kind == record.GPULost || event.Kind == record.GPUBroken
	})
}

// gpuLoss gives a reason if a GPU of the run was lost, so that it had only a part of the load and the polls.
func gpuLoss(run *state.Run) reason {
	for _, event := range run.Events() {
		unseenOnHost := event.Kind == record.GPUUnseen && event.Subject == record.Host
		for _, gpu := range run.Header().Node.GPUs {
			if (event.Kind == record.GPULost || unseenOnHost) && strings.Contains(event.Text, gpu.UUID) {
				return reason{gpu.UUID + " was lost " + duration(event.At) + " into the run", recoverTheGPU}
			}
		}
	}
	return reason{}
}

// settleAfterLoss takes one check's findings, and keeps them from passing on what a GPU or a vantage
// no longer gave. It also keeps their advice from blaming the scenario for the evidence that is missing.
func settleAfterLoss(findings []result.Finding, run *state.Run) []result.Finding {
	if len(findings) == 0 {
		return findings
	}
	check := findings[0].Check
	if check == catalog.DriverHealthCheck || check == catalog.RunValidCheck {
		return findings
	}
	if len(run.Header().Node.GPUs) == 0 && hasGPUFault(run) {
		noGPU := reason{"the run could not begin, as a GPU is lost or broken", seeDriverHealth}
		return []result.Finding{nothingJudged(check, noGPU)}
	}
	loss := gpuLoss(run)
	needsGPU := check == catalog.LeakCheck || catalog.NeedsNVML([]string{check})
	for i := range findings {
		f := &findings[i]
		withholdPass(f, observerUnanswered(run, f.Subject))
		if !needsGPU || !loss.given() {
			continue
		}
		withholdPass(f, loss)
		if f.Verdict == result.Inconclusive && f.Next != seeDriverHealth {
			f.Next = loss.next
		}
	}
	return findings
}

// observerUnanswered gives a reason if the subject is an observer whose calls kept failing.
// A call that fails at once does not go through the code that might leak.
func observerUnanswered(run *state.Run, subject string) reason {
	for _, vantage := range run.Header().Vantages {
		failed, all := run.FailedPolls(vantage)
		often := failed >= confirmingPolls && float64(failed) > state.SeriousShare*float64(all)
		if often && subject == "NVML ("+vantage+" observer)" {
			return reason{fmt.Sprintf("NVML failed in %d of its %d polls", failed, all), seeDriverHealth}
		}
	}
	return reason{}
}
