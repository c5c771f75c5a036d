package harness

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/run"
	"github.com/gpusoak/gpusoak/harness/internal/run/observer"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/workloads"
)

// examineDriver diagnoses the node's driver and, as far as that works, its GPUs. It
// says whether a worker can run on them, and on which the workers' kernel was loaded.
func examineDriver(ctx context.Context, config workloads.Config) (all []Diagnosis, trial []string, workersRun bool) {
	pool, err := workloads.Open(config)
	if err != nil {
		return []Diagnosis{driverNeed.withOutcome("", err)}, nil, false
	}
	defer pool.Close()
	facts, err := observer.ReadFacts(ctx, observer.InPool(pool))
	if err != nil {
		return []Diagnosis{driverNeed.withOutcome("", err)}, nil, false
	}
	health := healthNeed.withOutcome(examineHealth(facts))
	usable, err := run.UsableGPUs(ctx, pool, facts.GPUs)
	if err != nil {
		driver := driverNeed.withOutcome("", fmt.Errorf("NVML works but CUDA does not: %w", err))
		if !health.OK {
			driver.Fix = health.Fix
		}
		return []Diagnosis{driver, health}, nil, false
	}
	all = []Diagnosis{driverNeed.withOutcome(describeDriver(facts, len(usable)), nil), health}
	if len(usable) > 0 {
		all = append(all, modeNeed.withOutcome(examineModes(usable)))
	}
	trial = run.TrialGPUs(usable)
	if len(trial) == 0 {
		return all, nil, false
	}
	pool.TryOn(trial...)
	choice, err := pool.Choose(ctx, "process")
	if len(choice.Refused) > 0 {
		err = errors.Unwrap(choice.Refused[0])
	}
	return append(all, kernelNeed.withOutcome("the driver compiles the workers' kernel", err)), trial, err == nil
}

func describeDriver(facts observer.Facts, usable int) string {
	counted := words.Count(len(facts.GPUs)+len(facts.Faults)+facts.Forbidden, "GPU")
	detail := fmt.Sprintf("version %s, CUDA %s; CUDA may use %d of %s", facts.Driver, facts.CUDA, usable, counted)
	if facts.Forbidden > 0 {
		detail += fmt.Sprintf("; there is no permission for %d", facts.Forbidden)
	}
	for _, gpu := range facts.GPUs {
		detail += fmt.Sprintf("; %d is %s", gpu.Index, gpu.Name)
		if gpu.MIG {
			detail += " with MIG enabled"
		}
		if gpu.NUMA {
			detail += ", whose memory is a NUMA node"
		}
	}
	return detail
}

func examineHealth(facts observer.Facts) (string, error) {
	var faults []string
	for _, fault := range facts.Faults {
		faults = append(faults, fault.Text)
	}
	if len(faults) > 0 {
		return "", errors.New(strings.Join(faults, "; "))
	}
	return "no GPU is lost", nil
}

func examineModes(gpus []result.GPU) (string, error) {
	var modes []string
	for _, gpu := range gpus {
		if gpu.ComputeMode != "" {
			modes = append(modes, fmt.Sprintf("GPU %d is in %s compute mode", gpu.Index, gpu.ComputeMode))
		}
	}
	if len(modes) > 0 {
		return "", errors.New(strings.Join(modes, "; "))
	}
	return "each GPU takes several processes at once", nil
}
