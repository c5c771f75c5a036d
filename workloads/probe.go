package workloads

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/workloads/internal/worker"
)

// probeTimeout is how long CUDA may take to list its GPUs, on a node under heavy load.
const probeTimeout = time.Minute

// GPUs lists the UUIDs of the GPUs that CUDA shows on the host, which
// CUDA_VISIBLE_DEVICES may narrow.
//
// Not for outside use.
func (p *Pool) GPUs(ctx context.Context) ([]string, error) {
	result, err := p.probe(ctx, Process{OnHost: true})
	return result.GPUs, err
}

// Device is a GPU as CUDA shows it.
//
// Not for outside use.
type Device struct {
	UUID       string
	Exclusive  bool // its compute mode allows one process at a time
	Prohibited bool // its compute mode allows none
	MPS        bool // workers would be clients of MPS, whose server is that one process
}

// Devices describes the GPUs that CUDA shows on the host. UUIDs, if there are
// any, take the place of CUDA_VISIBLE_DEVICES, as its own GPU's does for a worker.
//
// Not for outside use.
func (p *Pool) Devices(ctx context.Context, uuids ...string) ([]Device, error) {
	place := Process{OnHost: true}
	if len(uuids) > 0 {
		place.Env = []string{showOnly(uuids)}
	}
	result, err := p.probe(ctx, place)
	var devices []Device
	for _, uuid := range result.GPUs {
		sharing := result.Sharing[uuid]
		devices = append(devices,
			Device{UUID: uuid, Exclusive: sharing.Exclusive, Prohibited: sharing.Prohibited, MPS: sharing.MPS})
	}
	return devices, err
}

// TryOn names the GPUs on which a runtime must load the workers' kernel before
// [Pool.Choose] takes it. Each costs the making of one context.
//
// Not for outside use.
func (p *Pool) TryOn(uuids ...string) { p.trialGPUs = uuids }

func showOnly(uuids []string) string { return "CUDA_VISIBLE_DEVICES=" + strings.Join(uuids, ",") }

// probe runs a process that says what CUDA shows it. It fails unless a worker could run in the same place.
func (p *Pool) probe(ctx context.Context, place Process) (worker.ProbeResult, error) {
	var result worker.ProbeResult
	place.Role = probeRole
	if place.Container == probeContainer && len(p.trialGPUs) > 0 {
		place.Env = []string{showOnly(p.trialGPUs), worker.TrialVariable + "=" + strings.Join(p.trialGPUs, ",")}
	}
	child, err := p.Start(ctx, place)
	if err != nil {
		return result, err
	}
	stopWatching := context.AfterFunc(ctx, func() { child.conn.Close() })
	defer stopWatching()
	_ = child.conn.SetReadDeadline(time.Now().Add(probeTimeout)) // a closed connection fails the read below
	readErr := json.NewDecoder(child).Decode(&result)
	exitErr := child.Close()
	switch {
	case readErr != nil && exitErr != nil:
		return result, exitErr
	case readErr != nil:
		return result, fmt.Errorf("CUDA did not answer: %w", readErr)
	case len(result.GPUs) == 0:
		return result, errors.New("CUDA shows no GPU")
	case child.PID == 0:
		return result, errors.New("its processes cannot be seen from gpusoak's PID namespace")
	}
	// The pool's own directory has all of the driver's libraries, wherever each is installed.
	result.LibraryDir = cmp.Or(p.libraryDir, result.LibraryDir)
	return result, nil
}
