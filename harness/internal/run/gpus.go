package run

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/observer"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/scenarios"
	"github.com/gpusoak/gpusoak/workloads"
)

const installAdvice = "install the driver, point --driver-root at it, or use --driver sim for a simulated one"

// gpuProber asks CUDA about the GPUs. Its methods are described at [workloads.Pool].
type gpuProber interface {
	Devices(ctx context.Context, uuids ...string) ([]workloads.Device, error)
	TryOn(uuids ...string)
}

func (r *runner) chooseGPUs(ctx context.Context) error {
	facts, err := observer.ReadFacts(ctx, r.startObserver)
	if err != nil {
		return fmt.Errorf("%w (%w): %s", ErrNoDriver, err, installAdvice)
	}
	r.header.Node.Driver = facts.Driver
	r.header.Node.CUDA = facts.CUDA
	for _, fault := range facts.Faults {
		r.Notice(fault.Text)
	}
	chosen, err := r.findGPUs(ctx, facts)
	if err == nil && r.Resume && len(facts.Faults) > 0 && len(chosen) < len(r.stored.header.Node.GPUs) {
		err = errors.New("the run had more GPUs")
	}
	if err != nil && len(facts.Faults) > 0 && slices.Contains(r.header.Checks, catalog.DriverHealthCheck) {
		return &gpuFaultError{faults: facts.Faults}
	}
	if err != nil && len(facts.Faults) > 0 {
		return fmt.Errorf("%s, so see dmesg and reboot the node (%w)", facts.Faults[0].Text, err)
	}
	if err != nil {
		return err
	}
	if anyPhase(r.Scenario, hasWorkers) {
		if err := requireComputeMode(r.Scenario, chosen); err != nil {
			return err
		}
		tried := TrialGPUs(chosen)
		r.pool.TryOn(tried...)
		r.header.UsedBeforeTrial = slices.DeleteFunc(facts.Used, func(used record.Share) bool {
			return !slices.Contains(tried, used.Name)
		})
	}
	r.header.Node.GPUs = chosen
	r.gpus = uuids(chosen)
	r.Notice(fmt.Sprintf("driver %s, %d × %s", facts.Driver, len(chosen), chosen[0].Name))
	return nil
}

// findGPUs gives those that the user asked for, or else all that may be used.
func (r *runner) findGPUs(ctx context.Context, facts observer.Facts) ([]result.GPU, error) {
	allowed := facts.GPUs
	switch {
	case len(allowed) == 0 && facts.Forbidden > 0:
		return nil, fmt.Errorf("%w (NVML has no permission for any GPU): "+
			"give this user or container access to the /dev/nvidia* files", ErrNoDriver)
	case len(allowed) == 0:
		return nil, fmt.Errorf("%w (NVML lists no GPU): %s", ErrNoDriver, installAdvice)
	}
	// Only CUDA can say what the indexes in CUDA_VISIBLE_DEVICES stand for. Without
	// that variable, a run that has no workers does not load CUDA.
	if userNarrowedGPUs() || anyPhase(r.Scenario, hasWorkers) {
		var err error
		allowed, err = UsableGPUs(ctx, r.pool, allowed)
		if err != nil {
			return nil, fmt.Errorf("%w (NVML works but CUDA does not: %w): %s", ErrNoDriver, err, installAdvice)
		}
	}
	chosen, err := pickGPUs(allowed, r.GPUs)
	if err == nil && r.OneGPU {
		chosen = chosen[:1]
	}
	return chosen, err
}

func userNarrowedGPUs() bool {
	_, narrowed := os.LookupEnv(visibleDevices)
	return narrowed
}

// UsableGPUs narrows NVML's GPUs to those that CUDA gives a worker, and completes their compute modes.
func UsableGPUs(ctx context.Context, pool gpuProber, gpus []result.GPU) ([]result.GPU, error) {
	devices, err := pool.Devices(ctx)
	// Once a GPU has MIG, CUDA may show its instance alone, unless the others are named as each worker's is.
	whole := slices.DeleteFunc(slices.Clone(gpus), func(gpu result.GPU) bool { return gpu.MIG })
	if len(whole) > 0 && len(whole) < len(gpus) && !userNarrowedGPUs() {
		if named, namedErr := pool.Devices(ctx, uuids(whole)...); namedErr == nil {
			devices = append(devices, named...)
			err = nil
		}
	}
	if err != nil {
		return nil, err
	}
	var usable []result.GPU
	for _, gpu := range gpus {
		at := slices.IndexFunc(devices, func(device workloads.Device) bool { return device.UUID == gpu.UUID })
		if at >= 0 {
			gpu.ComputeMode = computeMode(gpu, devices[at])
			usable = append(usable, gpu)
		}
	}
	return usable, nil
}

// computeMode is the stricter of NVML's and CUDA's. Under MPS, exclusive mode is usual and holds no client back.
func computeMode(gpu result.GPU, device workloads.Device) string {
	switch {
	case device.Prohibited || gpu.ComputeMode == record.Prohibited:
		return record.Prohibited
	case (device.Exclusive || isExclusive(gpu)) && !device.MPS:
		return record.Exclusive
	}
	return ""
}

func isExclusive(gpu result.GPU) bool { return gpu.ComputeMode == record.Exclusive }

// TrialGPUs names one GPU of each model that takes a process, on which to try the workers' kernel.
func TrialGPUs(gpus []result.GPU) []string {
	var trial []result.GPU
	for _, gpu := range gpus {
		tried := slices.ContainsFunc(trial, func(other result.GPU) bool { return other.Name == gpu.Name })
		if !tried && gpu.ComputeMode != record.Prohibited {
			trial = append(trial, gpu)
		}
	}
	return uuids(trial)
}

// requireComputeMode fails if a GPU would refuse some of the scenario's workers.
func requireComputeMode(s *scenarios.Scenario, gpus []result.GPU) error {
	for _, gpu := range gpus {
		advice := fmt.Sprintf("run nvidia-smi -i %d -c DEFAULT as root, or choose another GPU with --gpu", gpu.Index)
		if gpu.ComputeMode == record.Prohibited {
			return fmt.Errorf("GPU %d is in prohibited compute mode, and takes no process: %s", gpu.Index, advice)
		}
		for _, phase := range s.Phases {
			if count := processesAtOnce(phase); isExclusive(gpu) && count > 1 {
				return fmt.Errorf("GPU %d is in exclusive compute mode, and takes one process at a time, "+
					"but phase %s has up to %d: %s; or give each phase one worker, or churn with parallel: 1",
					gpu.Index, phase.Name, count, advice)
			}
		}
	}
	return nil
}

// processesAtOnce is the most that a phase puts on one GPU. A job is left out, as it may need none.
func processesAtOnce(phase scenarios.Phase) int {
	count := len(phase.Workers)
	if phase.Churn != nil {
		count += max(1, phase.Churn.Parallel)
	}
	return count
}

// gpuFaultError says that a run has no GPU to work with, on a node where some are lost or broken.
type gpuFaultError struct{ faults []record.Event }

func (e *gpuFaultError) Error() string { return e.faults[0].Text }

// recordGPUFault takes the error that kept a run from beginning. If that is the node's fault and not
// gpusoak's trouble, it makes a record that has only the fault, for driver-health to fail. Other errors it returns.
func (r *runner) recordGPUFault(err error) error {
	var fault *gpuFaultError
	if !errors.As(err, &fault) {
		return err
	}
	if r.Resume {
		r.header = r.stored.header
	}
	if err := r.beginRecord(); err != nil {
		return err
	}
	for _, event := range fault.faults {
		r.event(event.Kind, record.Host, event.Text)
	}
	return r.record.Finish("the GPUs that it needs are not all there")
}

// pickGPUs takes NVML's indexes, as nvidia-smi shows them, and UUIDs or unique prefixes of them.
func pickGPUs(allowed []result.GPU, wanted []string) ([]result.GPU, error) {
	if len(allowed) == 0 {
		return nil, errors.New("no GPU is seen by both NVML and CUDA: look at CUDA_VISIBLE_DEVICES")
	}
	if len(wanted) == 0 {
		return allowed, nil
	}
	var chosen []result.GPU
	for _, name := range wanted {
		var found []result.GPU
		var legal []string
		for _, gpu := range allowed {
			legal = append(legal, fmt.Sprintf("%d or %s", gpu.Index, gpu.UUID))
			isPrefix := name != "" && strings.HasPrefix(strings.ToLower(gpu.UUID), strings.ToLower(name))
			if isPrefix || name == strconv.Itoa(gpu.Index) {
				found = append(found, gpu)
			}
		}
		if len(found) != 1 {
			if userNarrowedGPUs() {
				legal = append(legal, "unset CUDA_VISIBLE_DEVICES for any other")
			}
			return nil, fmt.Errorf("--gpu %q does not name one of the GPUs that may be used here: %s",
				name, strings.Join(legal, "; "))
		}
		if !slices.Contains(chosen, found[0]) {
			chosen = append(chosen, found[0])
		}
	}
	return chosen, nil
}
