// Package systemd asks the system's service manager about units, through systemctl.
package systemd

import (
	"context"
	"fmt"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// answerWait is far longer than a working systemd takes.
const answerWait = 10 * time.Second

// unitKinds are those that have processes.
var unitKinds = []string{".service", ".slice", ".scope", ".socket", ".mount", ".swap"}

// HasProcesses reports whether name is that of a unit of a kind that has processes.
func HasProcesses(name string) bool { return slices.Contains(unitKinds, path.Ext(name)) }

// FullName takes a name without a kind for a service's, as systemctl does.
func FullName(name string) string {
	if HasProcesses(name) {
		return name
	}
	return name + ".service"
}

// Unit is the state of a unit.
type Unit struct {
	// Known is false for a name that no unit has.
	Known bool
	// State is active, reloading, activating, deactivating, inactive or failed.
	State string
	// Cgroup is empty while it has none.
	Cgroup string
	// MainPID is zero if it has no main process, or not yet.
	MainPID int
	// Invocation changes with each start.
	Invocation string
}

// Up reports whether it has finished starting, and has not begun to stop.
func (u Unit) Up() bool {
	return !slices.Contains([]string{"activating", "deactivating", "inactive", "failed"}, u.State)
}

// Manager is the systemd of this machine.
type Manager struct{}

// Unit fails where systemd does not run, or cannot be reached.
func (Manager) Unit(ctx context.Context, name string) (Unit, error) {
	output, err := show(ctx, "--property=LoadState,ActiveState,ControlGroup,MainPID,InvocationID", "--", name)
	if err != nil {
		return Unit{}, err
	}
	unit := Unit{Known: true}
	for line := range strings.Lines(output) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		switch key {
		case "LoadState":
			unit.Known = value != "not-found"
		case "ActiveState":
			unit.State = value
		case "ControlGroup":
			unit.Cgroup = value
		case "MainPID":
			unit.MainPID, _ = strconv.Atoi(value) // anything else is no process
		case "InvocationID":
			unit.Invocation = value
		}
	}
	// A unit runs on after its file is removed.
	unit.Known = unit.Known || unit.Cgroup != ""
	return unit, nil
}

// ShuttingDown reports whether the machine is known to be going down.
func (Manager) ShuttingDown(ctx context.Context) bool {
	output, err := show(ctx, "--property=SystemState")
	return err == nil && strings.TrimSpace(output) == "SystemState=stopping"
}

func show(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, answerWait)
	defer cancel()
	output, err := exec.CommandContext(ctx, "systemctl", append([]string{"show"}, args...)...).CombinedOutput()
	// In a chroot, systemctl says that it ignores the request, and succeeds.
	if err == nil && strings.Contains(string(output), "=") {
		return string(output), nil
	}
	why, _, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
	if why == "" {
		why = fmt.Sprint(err)
	}
	return "", fmt.Errorf("systemctl: %s", strings.TrimSuffix(why, "."))
}
