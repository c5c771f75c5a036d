package main

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gpusoak/gpusoak/scenarios"
)

const dcgmExporter = "dcgm-exporter"

// checkSight looks at whether an agent in this pod will see a scenario's load, and gives what the user should know.
//
// Without hostPID, an agent sees GPUs and no other pod's processes. That is all that dcgm-exporter looks
// at, so it is given the preset that says so.
func checkSight(agent *scenarios.Agent, pod *corev1.Pod) (notice string) {
	accuracy := agent.Accuracy
	figures := slices.DeleteFunc([]scenarios.Figure{accuracy.Memory, accuracy.Utilization},
		func(f scenarios.Figure) bool { return f.Metric+f.Pattern == "" })
	blind := fmt.Sprintf("this run cannot pass, though a leak still fails: pod %s lacks hostPID, "+
		"so %s will see none of the workers; ", pod.Name, agent.Name)
	switch {
	case pod.Spec.HostPID, len(figures) > 0 && !slices.ContainsFunc(figures, isOfProcesses):
		return ""
	case len(figures) > 0:
		return blind + "give it hostPID"
	case !runsDCGMExporter(agent, pod):
		return blind + "give it hostPID or, if it reports only on whole GPUs, name its figures with --accuracy"
	case agent.Scrape == "":
		return blind + "give its page with --scrape, which shows whether it follows the load"
	}
	agent.Accuracy.Preset = dcgmExporter
	return agent.Name + " is dcgm-exporter, which reports on whole GPUs and needs no hostPID"
}

func isOfProcesses(f scenarios.Figure) bool {
	return f.GPULabel == "" && f.Metric != "" || strings.Contains(f.Pattern, "<pid>")
}

// runsDCGMExporter goes by the image of the agent's container, since a scraped agent is only one.
func runsDCGMExporter(agent *scenarios.Agent, pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
		isAgent := agent.Container == c.Name || agent.Container == "" && len(pod.Spec.Containers) == 1
		return isAgent && strings.Contains(c.Image, dcgmExporter)
	})
}
