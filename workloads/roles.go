package workloads

import (
	"io"

	"github.com/gpusoak/gpusoak/workloads/internal/hub"
	"github.com/gpusoak/gpusoak/workloads/internal/spawner"
	"github.com/gpusoak/gpusoak/workloads/internal/worker"
)

// The first arguments that make the gpusoak binary a child of a pool.
const (
	workerRole    = "__worker"
	probeRole     = "__probe"
	spawnerRole   = "__init"
	namespaceRole = "__init-namespace"
	janitorRole   = "__janitor"
)

// Serve is the main function of a pool's children. Roles has those that the
// caller starts with Pool.Start. It reports false when args name no child.
func Serve(args []string, roles map[string]func(io.ReadWriter) error) (bool, error) {
	if len(args) != 2 {
		return false, nil
	}
	main := roles[args[0]]
	switch args[0] {
	case janitorRole:
		return true, janitor(args[1])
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
	if args[0] == namespaceRole {
		if err := spawner.MountProc(); err != nil {
			return true, err
		}
	}
	conn, err := hub.Dial(args[1])
	if err != nil {
		return true, err
	}
	return true, main(conn)
}
