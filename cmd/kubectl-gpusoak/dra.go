package main

import (
	"context"

	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/api"
)

const onlyThroughDRA = "it offers its GPUs only through DRA, and gpusoak makes no ResourceClaim: " +
	"drain it, and use --runtime-class nvidia"

// nodesWithDRA names the nodes whose GPUs NVIDIA's driver for dynamic resource allocation publishes.
func nodesWithDRA(ctx context.Context, client *api.Client) map[string]bool {
	nodes := map[string]bool{}
	for slice, err := range client.ResourceSlices().All(ctx, api.Filter{Fields: "spec.driver=gpu.nvidia.com"}) {
		// On an older cluster, or without the right to list them, a node just gets a less exact reason.
		if err == nil && slice.Spec.NodeName != nil {
			nodes[*slice.Spec.NodeName] = true
		}
	}
	return nodes
}
