package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
	"github.com/gpusoak/gpusoak/harness/internal/run/trace/native"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/workloads"
	"github.com/gpusoak/gpusoak/workloads/sim"
)

// Diagnosis is one thing that gpusoak may need of a machine.
type Diagnosis struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	Needed string `json:"needed_for"`
	Fix    string `json:"fix,omitempty"` // how to get it, when it is lacking
}

// What the doctor examines, without the outcome.
var (
	procNeed = Diagnosis{
		Name:   "/proc",
		Needed: "watch, and agents in any run",
		Fix:    "Mount /proc, without hidepid.",
	}
	cgroupNeed = Diagnosis{
		Name:   "cgroup",
		Needed: "forecasts against a container's limit, and OOM kills",
		Fix:    "Mount /sys/fs/cgroup, or give --limit.",
	}
	rootNeed = Diagnosis{
		Name:   "root",
		Needed: "saying where another user's agent grows, and an agent's user key",
		Fix:    "Run with sudo if you need those.",
	}
	hostPIDsNeed = Diagnosis{
		Name:   "host PIDs",
		Needed: "telling other tenants of a GPU from faults",
		Fix:    "Run on the host, or with --pid=host or hostPID: true.",
	}
	driverNeed = Diagnosis{
		Name:   "NVIDIA driver",
		Needed: "run on a real GPU",
		Fix:    "Install the driver, or point --driver-root at it; or use --driver sim.",
	}
	healthNeed = Diagnosis{
		Name:   "GPU health",
		Needed: "passing driver-health",
		Fix:    "Look in dmesg for Xid 79 or another NVRM message, and reboot the node.",
	}
	modeNeed = Diagnosis{
		Name:   "compute mode",
		Needed: "several workers on a GPU at once, as in the built-in scenarios",
		Fix:    "Run nvidia-smi -c DEFAULT as root, or choose another GPU with --gpu.",
	}
	kernelNeed = Diagnosis{
		Name:   "PTX",
		Needed: "workers on a real GPU",
		Fix:    "Do as that says, or use --driver sim.",
	}
	simulatorNeed = Diagnosis{
		Name:   "simulator",
		Needed: "--driver sim, and demo without a GPU",
		Fix:    "Install a C compiler, such as gcc, or name one in CC.",
	}
	tracerNeed = Diagnosis{
		Name:   "tracer",
		Needed: "--trace and --speed",
		Fix:    "On x86-64, install a C compiler, such as gcc, or name one in CC.",
	}
	namespacesNeed = Diagnosis{
		Name:   "PID namespaces",
		Needed: "checks from inside a container, where there is no Docker",
		Fix: "Run as root with CAP_SYS_ADMIN, or allow unprivileged user namespaces " +
			"(user.max_user_namespaces, and AppArmor's restriction of them).",
	}
	dockerNeed = Diagnosis{
		Name:   "Docker",
		Needed: "--runtime docker, --image and --container",
		Fix:    "Mend what that names, or use --runtime namespace.",
	}
)

// withOutcome completes a diagnosis. Only one that failed keeps its fix.
func (d Diagnosis) withOutcome(detail string, err error) Diagnosis {
	if err != nil {
		d.Detail = err.Error()
		return d
	}
	d.OK = true
	d.Detail = detail
	d.Fix = ""
	return d
}

// Doctor tries out what a run can need. Of the config it uses Executable and DriverRoot.
func Doctor(ctx context.Context, c Config) []Diagnosis {
	all := []Diagnosis{
		procNeed.withOutcome(examineProc()),
		cgroupNeed.withOutcome(examineCgroup()),
		rootNeed.withOutcome(examineUser()),
		hostPIDsNeed.withOutcome(examineNamespace()),
	}
	pool := workloads.Config{Executable: c.Executable, DriverRoot: c.DriverRoot}
	ofDriver, trial, workersRun := examineDriver(ctx, pool)
	simulator := simulatorNeed.withOutcome("its libraries are built", sim.Check())
	all = append(all, ofDriver...)
	all = append(all, simulator, tracerNeed.withOutcome("its libraries are built", native.Check()))

	// A runtime is tried by using a driver from inside it, so one of the two must work.
	if !workersRun && !simulator.OK {
		return all
	}
	if !workersRun {
		trial = nil
		pool = workloads.Config{Executable: c.Executable, Sim: &sim.Config{}}
	}
	return append(all,
		namespacesNeed.withOutcome(examineRuntime(ctx, pool, "namespace", trial)),
		diagnoseDocker(examineRuntime(ctx, pool, "docker", trial)),
	)
}

// diagnoseDocker fits the fix to how far the trial got.
func diagnoseDocker(detail string, err error) Diagnosis {
	need := dockerNeed
	switch {
	case errors.Is(err, workloads.ErrNoEngine):
		need.Fix = "Install and start Docker (on Debian, docker.io) and join its group, or set DOCKER_HOST."
	case errors.Is(err, workloads.ErrNoGPUAccess):
		need.Fix = "The engine answers. See that it runs on this machine and can give a container the GPU, " +
			"as with NVIDIA's container toolkit; or use --runtime namespace."
	}
	return need.withOutcome(detail, err)
}

func examineProc() (string, error) {
	stat, err := proc.System.Stat(os.Getpid())
	if err != nil {
		return "", err
	}
	handle, err := proc.System.Open(stat)
	if err != nil {
		return "", err
	}
	defer handle.Close()
	usage, err := handle.Read(make([]byte, 64<<10))
	if err == nil && usage.Anonymous == proc.Unknown {
		return "processes can be sampled, but this kernel does not split RSS by kind", nil
	}
	return "processes can be sampled", err
}

func examineCgroup() (string, error) {
	cgroup, err := proc.System.Cgroup(os.Getpid())
	if err != nil {
		return "", err
	}
	memory, err := cgroup.Memory()
	if memory.Limit > 0 {
		return fmt.Sprintf("version %d, with a memory limit of %s", cgroup.Version, words.Bytes(memory.Limit)), err
	}
	return fmt.Sprintf("version %d, with no memory limit", cgroup.Version), err
}

func examineUser() (string, error) {
	if os.Geteuid() != 0 {
		return "", fmt.Errorf("running as user %d", os.Geteuid())
	}
	return "running as root", nil
}

func examineNamespace() (string, error) {
	if proc.System.Namespace(os.Getpid()) != proc.InitialNamespace {
		return "", errors.New("gpusoak is in a container's PID namespace")
	}
	return "every process of the machine is visible", nil
}

func examineRuntime(ctx context.Context, config workloads.Config, runtime string, trial []string) (string, error) {
	pool, err := workloads.Open(config)
	if err != nil {
		return "", err
	}
	defer pool.Close()
	pool.TryOn(trial...)
	choice, err := pool.Choose(ctx, runtime)
	if len(choice.Refused) > 0 {
		return "", errors.Unwrap(choice.Refused[0])
	}
	return cmp.Or(choice.Detail, "a process in one can use the driver"), err
}
