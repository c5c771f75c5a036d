package pods

import (
	"encoding/json"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
)

// Container is one container of a pod, running or not.
type Container struct {
	Pod, Name string
	IP        string // the pod's
	ID        string // the runtime's; empty unless it runs in a pod that is not being deleted
	OOMKilled string // the ID that it last had, if that one was killed for lack of memory
	Tag       string // of its image; may be empty
	Limit     int64  // of memory, in bytes; zero is none
}

// pod has the few fields of the API's Pod that are needed.
type pod struct {
	Metadata struct{ Name, DeletionTimestamp string }
	Spec     struct{ InitContainers, Containers []containerSpec }
	Status   struct {
		PodIP                                    string
		InitContainerStatuses, ContainerStatuses []containerStatus
	}
}

type containerSpec struct {
	Name, Image, RestartPolicy string
	Resources                  struct{ Limits struct{ Memory string } }
}

type containerStatus struct {
	Name, ContainerID string
	State, LastState  struct {
		Running    *struct{}
		Terminated termination
	}
}

type termination struct{ Reason, ContainerID string }

func parsePodList(list []byte) ([]Container, error) {
	var answer struct{ Items []pod }
	if err := json.Unmarshal(list, &answer); err != nil {
		return nil, fmt.Errorf("read Kubernetes' list of pods: %w", err)
	}
	var all []Container
	for _, p := range answer.Items {
		for _, spec := range p.Spec.Containers {
			all = append(all, p.container(spec, p.Status.ContainerStatuses))
		}
		// An init container that always restarts is a sidecar. Any other is meant to end.
		for _, spec := range p.Spec.InitContainers {
			if spec.RestartPolicy == "Always" {
				all = append(all, p.container(spec, p.Status.InitContainerStatuses))
			}
		}
	}
	return all, nil
}

func (p pod) container(spec containerSpec, statuses []containerStatus) Container {
	c := Container{
		Pod:   p.Metadata.Name,
		Name:  spec.Name,
		IP:    p.Status.PodIP,
		Limit: parseQuantity(spec.Resources.Limits.Memory),
	}
	repository, _, _ := strings.Cut(spec.Image, "@")
	_, c.Tag, _ = strings.Cut(path.Base(repository), ":")
	for _, status := range statuses {
		if status.Name != spec.Name {
			continue
		}
		if status.State.Running != nil && p.Metadata.DeletionTimestamp == "" {
			c.ID = bareID(status.ContainerID)
		}
		for _, end := range []termination{status.LastState.Terminated, status.State.Terminated} {
			if end.Reason == "OOMKilled" {
				c.OOMKilled = bareID(end.ContainerID)
			}
		}
	}
	return c
}

// bareID drops the runtime's name, as in containerd://ID.
func bareID(id string) string { return id[strings.LastIndexByte(id, '/')+1:] }

// parseQuantity reads a number of bytes as Kubernetes does, or returns zero. There
// 1G is 10⁹, while in a scenario it is 2³⁰.
func parseQuantity(quantity string) int64 {
	number := strings.TrimRight(quantity, "mkKMGTPEi")
	value, err := strconv.ParseFloat(number, 64)
	if err != nil {
		return 0
	}
	unit := quantity[len(number):]
	if unit == "m" {
		return int64(value / 1000)
	}
	// An exabyte is not in the table, and so is taken for no limit.
	bytes, _ := catalog.SizeOf(unit + "B")
	return int64(value * float64(bytes))
}
