package workloads

import (
	"io"
	"os"

	"github.com/gpusoak/gpusoak/workloads/internal/callback"
	"github.com/gpusoak/gpusoak/workloads/internal/spawner"
	"github.com/gpusoak/gpusoak/workloads/internal/worker"
)

// A role is the first argument of the gpusoak binary when a pool starts it as a child.
const (
	workerRole    = "__worker"
	probeRole     = "__probe"
	spawnerRole   = "__init"
	namespaceRole = "__init-namespace" // a spawner that first mounts its own /proc
	janitorRole   = "__janitor"
)

// Serve is the main function of a pool's children. Roles holds the main
// functions of those that the caller starts with [Pool.Start]. Serve returns
// false when args are not those of a child.
//
// Not for outside use.
func Serve(args []string, roles map[string]func(io.ReadWriter) error) (bool, error) {
	if len(args) != 2 {
		return false, nil
	}
	role := args[0]
	main := roles[role]
	switch role {
	case janitorRole:
		return true, runJanitor(args[1])
	case workerRole:
		main = worker.Main
	case probeRole:
		main = worker.Probe
	case spawnerRole, namespaceRole:
		main = spawner.Main
	}
	if main == nil {
		return false, nil
	}
	if role == namespaceRole {
		if err := spawner.MountProc(); err != nil {
			return true, err
		}
	}
	if os.Getenv("LD_PRELOAD") != "" {
		worker.FlushEachLine()
	}
	conn, err := callback.Dial(args[1])
	if err != nil {
		return true, err
	}
	return true, main(conn)
}
