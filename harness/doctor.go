package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/gpusoak/gpusoak/harness/internal/run/observer"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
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

// Doctor tries out what a run can need. Of the config it uses Executable and DriverRoot.
func Doctor(ctx context.Context, c Config) []Diagnosis {
	var all []Diagnosis
	add := func(name, needed, fix, detail string, err error) bool {
		d := Diagnosis{Name: name, OK: err == nil, Detail: detail, Needed: needed}
		if err != nil {
			d.Detail, d.Fix = err.Error(), fix
		}
		all = append(all, d)
		return d.OK
	}
	detail, err := examineProc()
	add("/proc", "watch, and agents in any run", "Mount /proc, without hidepid.", detail, err)
	detail, err = examineCgroup()
	add("cgroup", "forecasts against a container's limit, and OOM kills", "Mount /sys/fs/cgroup, or give --limit.", detail, err)
	detail, err = examineUser()
	add("root", "saying where another user's agent grows, and an agent's user key", "Run with sudo if you need those.", detail, err)
	detail, err = examineNamespace()
	add("host PIDs", "telling other tenants of a GPU from faults", "Run on the host, or with --pid=host or hostPID: true.", detail, err)

	driver := workloads.Config{Executable: c.Executable, DriverRoot: c.DriverRoot}
	detail, err = examineDriver(ctx, driver)
	gpu := add("NVIDIA driver", "run on a real GPU", "Install the driver, or point --driver-root at it; or use --driver sim.", detail, err)
	simulated := add("simulator", "--driver sim, and demo without a GPU", "Install a C compiler, such as gcc, or name one in CC.", "its libraries are built", sim.Check())
	if !gpu && !simulated {
		return all
	}
	if !gpu {
		driver = workloads.Config{Executable: c.Executable, Sim: &sim.Config{}}
	}
	detail, err = examineRuntime(ctx, driver, "namespace")
	add("PID namespaces", "checks from inside a container, where there is no Docker",
		"Run as root with CAP_SYS_ADMIN, or allow unprivileged user namespaces (user.max_user_namespaces, and AppArmor's restriction of them).", detail, err)
	detail, err = examineRuntime(ctx, driver, "docker")
	add("Docker", "--runtime docker, --image and --container", "Install and start Docker (on Debian, docker.io) and join its group, or set DOCKER_HOST.", detail, err)
	return all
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

func examineDriver(ctx context.Context, config workloads.Config) (string, error) {
	pool, err := workloads.Open(config)
	if err != nil {
		return "", err
	}
	defer pool.Close()
	facts, err := observer.Ask(ctx, pool)
	if err != nil {
		return "", err
	}
	usable, err := pool.GPUs(ctx)
	if err != nil {
		return "", fmt.Errorf("NVML works but CUDA does not: %w", err)
	}
	detail := fmt.Sprintf("version %s, CUDA %s; CUDA may use %d of %s", facts.Driver, facts.CUDA, len(usable), words.Count(len(facts.GPUs), "GPU"))
	for _, gpu := range facts.GPUs {
		if detail += fmt.Sprintf("; %d is %s", gpu.Index, gpu.Name); gpu.MIG {
			detail += " with MIG enabled"
		}
	}
	return detail, nil
}

func examineRuntime(ctx context.Context, config workloads.Config, runtime string) (string, error) {
	pool, err := workloads.Open(config)
	if err != nil {
		return "", err
	}
	defer pool.Close()
	choice, err := pool.Choose(ctx, runtime)
	if len(choice.Refused) > 0 {
		return "", errors.Unwrap(choice.Refused[0])
	}
	return cmp.Or(choice.Detail, "a process in one can use the driver"), err
}
