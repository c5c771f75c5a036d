package pods

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// The plugin's specs make the request itself, on a real cluster.
func TestPods(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "pods")
}

var _ = Describe("a list of pods", func() {
	It("gives containers and sidecars, with IDs for those that run in a pod that stays", func() {
		Expect(parsePodList([]byte(`{"items": [{
			"metadata": {"name": "new"},
			"spec": {
				"initContainers": [
					{"name": "setup"},
					{"name": "proxy", "restartPolicy": "Always", "image": "localhost:5000/proxy@sha256:00"}],
				"containers": [{"name": "exporter", "image": "localhost:5000/exporter:4.2",
					"resources": {"limits": {"memory": "512Mi"}}}]},
			"status": {"podIP": "10.0.0.7",
				"initContainerStatuses": [
					{"name": "setup", "containerID": "containerd://aa", "state": {"running": {}}},
					{"name": "proxy", "containerID": "containerd://bb", "state": {"waiting": {}}}],
				"containerStatuses": [{"name": "exporter", "containerID": "cri-o://dd", "state": {"running": {}},
					"lastState": {"terminated": {"reason": "OOMKilled", "containerID": "cri-o://cc"}}}]}
		}, {
			"metadata": {"name": "old", "deletionTimestamp": "2026-01-05T02:00:00Z"},
			"spec": {"containers": [{"name": "exporter"}]},
			"status": {"containerStatuses": [
				{"name": "exporter", "containerID": "containerd://ee", "state": {"running": {}}}]}
		}]}`))).To(Equal([]Container{
			{Pod: "new", Name: "exporter", IP: "10.0.0.7", ID: "dd", OOMKilled: "cc", Tag: "4.2", Limit: 512 << 20},
			{Pod: "new", Name: "proxy", IP: "10.0.0.7"},
			{Pod: "old", Name: "exporter"},
		}))
	})

	DescribeTable("has limits in Kubernetes' units", func(quantity string, bytes int) {
		Expect(parseQuantity(quantity)).To(BeEquivalentTo(bytes))
	},
		Entry(nil, "1Gi", 1<<30),
		Entry(nil, "1G", 1_000_000_000),
		Entry(nil, "500k", 500_000),
		Entry(nil, "129e6", 129_000_000),
		Entry(nil, "1288490188800m", 1288490188),
		Entry(nil, "4096", 4096),
		Entry(nil, "", 0),
	)

	It("is not asked for outside a cluster", func(ctx SpecContext) {
		GinkgoT().Setenv("KUBERNETES_SERVICE_HOST", "")
		Expect(List(ctx, "", "app=exporter")).Error().To(MatchError(ContainSubstring("use kubectl gpusoak run")))
	})
})
