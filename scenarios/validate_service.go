package scenarios

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/gpusoak/gpusoak/scenarios/internal/wording"
	"github.com/gpusoak/gpusoak/scenarios/internal/yamlstruct"
)

// unitsWithoutProcesses are the kinds of systemd unit that have no cgroup.
var unitsWithoutProcesses = []string{".target", ".timer", ".path", ".device", ".automount"}

func (a *Agent) inCgroup() bool { return a.Service != "" || a.Cgroup != "" }

// service checks the names of a systemd unit and of a cgroup.
func (v validator) service(at yamlstruct.Path, a *Agent) {
	unit := wording.Quote(a.Service)
	switch {
	case strings.Contains(a.Service, "/"):
		v.fail(at.Key("service"), "%s is a path; give the unit's name, or give a cgroup's path as cgroup", unit)
	case !madeOf(a.Service, `:-_.@\`):
		v.fail(at.Key("service"), "%s is not a unit's name; write it like nvidia-dcgm.service", unit)
	case strings.HasSuffix(strings.TrimSuffix(a.Service, ".service"), "@"):
		v.fail(at.Key("service"), "%s is a template; name an instance after the @, or the slice of them all", unit)
	case slices.Contains(unitsWithoutProcesses, path.Ext(a.Service)):
		v.fail(at.Key("service"), "%s is a kind of unit that has no processes; name a service, scope or slice", unit)
	}
	if strings.ContainsFunc(a.Cgroup, unicode.IsControl) || slices.Contains(strings.Split(a.Cgroup, "/"), "..") {
		v.fail(at.Key("cgroup"), "%s is not a cgroup's path; write it like /system.slice/nvidia-dcgm.service",
			wording.Quote(a.Cgroup))
	}
}
