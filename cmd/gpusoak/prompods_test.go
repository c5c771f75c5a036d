package main_test

import (
	"math"
	"math/rand/v2"
	"strconv"
	"time"
)

const mebibyte = 1 << 20

// podHistory makes up the series that cAdvisor and kube-state-metrics have of containers, with their usual labels.
type podHistory struct {
	end    time.Time
	step   time.Duration
	points int
	random *rand.Rand
}

// podContainer is one container of a pod.
type podContainer struct {
	namespace, pod, name string
	// memory is in MiB, by the hours since the container started.
	memory func(age float64) float64
	// limit is in MiB, by the hour of the history. Nil is none.
	limit func(hour float64) float64
	// lifeHours is how often it restarts, or zero. killed says that it is for lack of memory.
	lifeHours float64
	killed    bool
}

func level(mib float64) func(float64) float64 { return func(float64) float64 { return mib } }

func growing(from, perHour float64) func(float64) float64 {
	return func(age float64) float64 { return from + perHour*age }
}

func (h podHistory) series(labels promLabels, name string, value func(hour float64) float64) promSeries {
	s := promSeries{
		labels: labels.with("__name__", name),
		start:  h.end.Add(-time.Duration(h.points-1) * h.step),
		step:   h.step,
		values: make([]float64, h.points),
	}
	for i := range s.values {
		s.values[i] = value(float64(i) * h.step.Hours())
	}
	return s
}

// life counts a container's restarts up to an hour.
func (c podContainer) life(hour float64) float64 {
	if c.lifeHours == 0 {
		return 0
	}
	return math.Floor(hour / c.lifeHours)
}

func (c podContainer) labels() promLabels {
	return promLabels{"namespace": c.namespace, "pod": c.pod, "container": c.name}
}

// cadvisor gives a series of the working set for each life, with a MiB of noise.
func (h podHistory) cadvisor(c podContainer) []promSeries {
	return h.eachLife(c, "container_memory_working_set_bytes", func(hour, life float64) float64 {
		pages := (c.memory(hour-life*c.lifeHours) + h.random.Float64()) * mebibyte / 4096
		return 4096 * math.Round(pages)
	})
}

// cadvisorSpecs gives the limits and start times, which many clusters drop.
func (h podHistory) cadvisorSpecs(c podContainer) []promSeries {
	limits := h.eachLife(c, "container_spec_memory_limit_bytes", func(hour, _ float64) float64 {
		if c.limit == nil {
			return 0
		}
		return c.limit(hour) * mebibyte
	})
	return append(limits, h.eachLife(c, "container_start_time_seconds", func(_, life float64) float64 {
		return 1.7e9 + life*c.lifeHours*3600
	})...)
}

func (h podHistory) eachLife(c podContainer, name string, value func(hour, life float64) float64) (all []promSeries) {
	for life := 0.0; life <= c.life(float64(h.points-1)*h.step.Hours()); life++ {
		id := c.namespace + c.pod + c.name + strconv.Itoa(int(life))
		labels := c.labels().with("id", "/kubepods/burstable/"+id).with("name", id).with("image", "example/app:1").
			with("job", "kubelet").with("instance", "10.0.0.1:10250").with("node", "n1")
		all = append(all, h.series(labels, name, func(hour float64) float64 {
			if c.life(hour) != life {
				return math.NaN()
			}
			return value(hour, life)
		}))
	}
	return all
}

// kubeState gives the restarts, the limit and the reason of the last end.
func (h podHistory) kubeState(c podContainer) []promSeries {
	labels := c.labels().with("job", "kube-state-metrics").with("instance", "10.0.0.2:8080")
	all := []promSeries{h.series(labels, "kube_pod_container_status_restarts_total", c.life)}
	if c.limit != nil {
		memory := labels.with("resource", "memory").with("unit", "byte")
		all = append(all, h.series(memory, "kube_pod_container_resource_limits", func(hour float64) float64 {
			return c.limit(hour) * mebibyte
		}))
	}
	if c.killed {
		reason := labels.with("reason", "OOMKilled")
		const name = "kube_pod_container_status_last_terminated_reason"
		all = append(all, h.series(reason, name, func(hour float64) float64 {
			if c.life(hour) == 0 {
				return math.NaN()
			}
			return 1
		}))
	}
	return all
}
