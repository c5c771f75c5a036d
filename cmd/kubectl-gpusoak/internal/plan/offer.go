package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Sharing is how a device plugin hands out each GPU.
type Sharing int

// The ways in which NVIDIA's device plugin offers GPUs.
const (
	Whole Sharing = iota
	TimeSliced
	MPS
	MIG
)

const (
	// wholeGPU is the resource that NVIDIA's feature discovery counts a node's GPUs under.
	wholeGPU  = "nvidia.com/gpu"
	migPrefix = "nvidia.com/mig-"
	// sharedSuffix is added to a shared resource's name under the device plugin's renameByDefault.
	sharedSuffix = ".shared"
)

// Offer is what a node's resources and labels say of its GPUs.
type Offer struct {
	Resource string // the name that the node offers them under
	Units    int    // of that resource, which may be shares of a GPU or slices of one
	GPUs     int    // that the node has; zero is unknown
	Sharing  Sharing

	slice string // a resource that is a slice of a GPU, under MIG
}

// OfferOf reads a node, as NVIDIA's device plugin and feature discovery describe it.
func OfferOf(node *corev1.Node, resource string) Offer {
	// A resource that is no longer offered stays on the node, with a zero.
	units := func(list corev1.ResourceList, name string) int {
		quantity := list[corev1.ResourceName(name)]
		return int(quantity.Value())
	}
	if units(node.Status.Allocatable, resource) == 0 && units(node.Status.Allocatable, resource+sharedSuffix) > 0 {
		resource += sharedSuffix
	}
	o := Offer{Resource: resource, Units: units(node.Status.Allocatable, resource)}
	label := func(name string) string { return node.Labels[wholeGPU+"."+name] }
	// These are zero where there is no such label.
	count, _ := strconv.Atoi(label("count"))
	replicas, _ := strconv.Atoi(label("replicas"))
	o.GPUs = max(0, count)

	// Under MIG's single strategy, slices are offered and counted as if they were GPUs. The label
	// mig.strategy does not show that: the GPU Operator sets it on nodes without MIG too.
	countsSlices := strings.Contains(label("product"), "-MIG-")
	switch {
	case countsSlices:
		o.Sharing = MIG
		o.slice = resource
		o.GPUs = 0
	case strings.HasPrefix(resource, migPrefix):
		o.Sharing = MIG
		o.slice = resource
	case o.Units == 0 && sliceOf(node) != "":
		o.Sharing = MIG
		o.slice = sliceOf(node)
	case label("sharing-strategy") == "mps":
		o.Sharing = MPS
	case replicas > 1, strings.HasSuffix(resource, sharedSuffix):
		o.Sharing = TimeSliced
	default:
		o.GPUs = cmp.Or(o.GPUs, units(node.Status.Capacity, resource))
	}
	return o
}

// sliceOf names a slice that a node offers under MIG's mixed strategy, or is empty.
func sliceOf(node *corev1.Node) string {
	for _, name := range slices.Sorted(maps.Keys(node.Status.Allocatable)) {
		quantity := node.Status.Allocatable[name]
		if strings.HasPrefix(string(name), migPrefix) && !quantity.IsZero() {
			return string(name)
		}
	}
	return ""
}

// WhyNotAll says why a pod cannot test the node's GPUs by reserving all that it offers. It is empty if one can.
func (o Offer) WhyNotAll() string {
	switch {
	case o.Sharing == MIG:
		return "its GPUs are divided by MIG, under which NVML's figures cannot be checked: " +
			"turn MIG off, or reserve one slice with --gpus 1 --gpu-resource " + o.slice
	case o.Units == 0:
		return fmt.Sprintf("it offers no %s: look at its device plugin, or use --runtime-class or --gpu-resource",
			o.Resource)
	case o.Sharing == MPS:
		return "its GPUs are shared through MPS, which gives a pod one share of one GPU: " +
			"--gpus 1 tests that share, though NVML's figures cannot be checked under MPS"
	}
	return ""
}
