package main_test

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"
)

// apiServer stands in for a cluster that a dry run only reads, and for the OIDC provider that its users log in with.
type apiServer struct{ kubeconfig string }

func idToken(expiry time.Time) string {
	return "e30." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"exp":%d}`, expiry.Unix())) + ".c2ln"
}

// serveAPI takes the items of each path, as YAML. Its user has an ID token that has expired, and a refresh token.
func serveAPI(lists map[string]string) apiServer {
	fresh := idToken(time.Now().Add(time.Hour))
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		items, isListed := lists[r.URL.Path]
		switch {
		case r.URL.Path == "/.well-known/openid-configuration":
			fmt.Fprintf(w, `{"token_endpoint": "https://%s/token"}`, r.Host)
		case r.URL.Path == "/token" && r.FormValue("refresh_token") == "first-refresh":
			fmt.Fprintf(w, `{"access_token": "a", "refresh_token": "second-refresh", "id_token": %q}`, fresh)
		case r.Header.Get("Authorization") != "Bearer "+fresh:
			w.WriteHeader(http.StatusUnauthorized)
		case !isListed:
			w.WriteHeader(http.StatusNotFound)
		default:
			defer GinkgoRecover()
			list, err := yaml.YAMLToJSON([]byte("items: [" + items + "]"))
			Expect(err).NotTo(HaveOccurred())
			Expect(w.Write(list)).Error().NotTo(HaveOccurred())
		}
	}))
	DeferCleanup(server.Close)
	authority := writeFile(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	return apiServer{writeFile(fmt.Sprintf(`current-context: c
contexts: [{name: c, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {server: %[1]q, certificate-authority: %[2]q}}]
users:
  - name: u
    user:
      auth-provider:
        name: oidc
        config: {idp-issuer-url: %[1]q, idp-certificate-authority: %[2]q, client-id: kubectl,
          id-token: %[3]s, refresh-token: first-refresh}`, server.URL, authority, idToken(time.Unix(1, 0))))}
}

// dryRun gives the manifests for the server's nodes, and what the plugin said.
func (s apiServer) dryRun(command string) (manifests, string) {
	GinkgoHelper()
	fixed := []string{"run", "--dry-run", "--selector", "gpu", "--image", "gpusoak:1", "--kubeconfig", s.kubeconfig}
	run := offline(slices.Concat(fixed, strings.Fields(command))...)
	return readManifests(run.stdout()), run.said()
}

const (
	nodesPath = "/api/v1/nodes"
	podsPath  = "/api/v1/namespaces/default/pods"
)

// gpuNode writes a node whose labels and resources are NVIDIA's, from names without their domain.
func gpuNode(labels, resources string) string {
	qualified := func(pairs string) string {
		var all []string
		for _, pair := range strings.Fields(pairs) {
			name, value, _ := strings.Cut(pair, "=")
			all = append(all, fmt.Sprintf("nvidia.com/%s: %q", name, value))
		}
		return "{" + strings.Join(all, ", ") + "}"
	}
	return fmt.Sprintf("{metadata: {name: n1, labels: %s}, status: {capacity: %s, allocatable: %[2]s}}",
		qualified(labels), qualified(resources))
}

var _ = It("logs in with an OIDC kubeconfig, and saves the tokens that it has refreshed", func() {
	server := serveAPI(map[string]string{nodesPath: gpuNode("", "gpu=1")})
	for range 2 {
		m, _ := server.dryRun("churn-storm")
		Expect(m.jobs).To(HaveLen(1))
		Expect(os.ReadFile(server.kubeconfig)).To(ContainSubstring("second-refresh"))
	}
})

var _ = Describe("a node's GPUs", func() {
	DescribeTable("are reserved", func(labels, resources, flags, reserved string, gpus int) {
		m, _ := serveAPI(map[string]string{nodesPath: gpuNode(labels, resources)}).dryRun("churn-storm " + flags)
		Expect(yaml.Marshal(m.pod().Containers[0].Resources.Limits)).To(MatchYAML("nvidia.com/" + reserved))
		Expect(m.plan.Nodes).To(ConsistOf(HaveField("GPUs", gpus)))
	},
		Entry("whole", "gpu.count=8 gpu.replicas=1 mig.strategy=single", "gpu=8", "", `gpu: "8"`, 8),
		Entry("with no labels", "", "gpu=4", "", `gpu: "4"`, 4),
		Entry("time-sliced", "gpu.count=2 gpu.replicas=4", "gpu=8", "", `gpu: "8"`, 2),
		Entry("renamed", "gpu.count=2 gpu.replicas=4", "gpu=0 gpu.shared=8", "", `gpu.shared: "8"`, 2),
		Entry("renamed, with no labels", "", "gpu.shared=8", "--gpus 1", `gpu.shared: "1"`, 0),
		Entry("as one share of MPS", "gpu.count=2 gpu.sharing-strategy=mps", "gpu=8", "--gpus 1", `gpu: "1"`, 2),
		Entry("as one slice of MIG", "gpu.count=56 gpu.product=A100-MIG-1g.5gb", "gpu=56", "--gpus 1", `gpu: "1"`, 0),
		Entry("beside those with MIG", "gpu.count=4 mig.strategy=mixed", "gpu=3 mig-1g.5gb=7", "", `gpu: "3"`, 4),
	)

	DescribeTable("are refused with the cause", func(labels, resources, flags, cause string) {
		m, said := serveAPI(map[string]string{nodesPath: gpuNode(labels, resources)}).dryRun("churn-storm " + flags)
		Expect(m.jobs).To(BeEmpty())
		Expect(said).To(ContainSubstring(cause))
	},
		Entry(nil, "gpu.count=2 gpu.replicas=4 gpu.sharing-strategy=mps", "gpu=8", "", "through MPS"),
		Entry(nil, "gpu.sharing-strategy=mps", "gpu.shared=8", "", "through MPS"),
		Entry(nil, "gpu.count=56 gpu.product=A100-MIG-1g.5gb", "gpu=56", "", "divided by MIG"),
		Entry(nil, "gpu.count=1", "gpu=0 mig-1g.5gb=7", "", "--gpus 1 --gpu-resource nvidia.com/mig-1g.5gb"),
		Entry(nil, "gpu.count=1", "mig-1g.5gb=7", "--gpu-resource nvidia.com/mig-1g.5gb", "divided by MIG"),
		Entry(nil, "gpu.count=8", "gpu=0 mig-1g.5gb=0", "", "it offers no nvidia.com/gpu"),
	)

	It("that are time-sliced get a warning", func() {
		_, said := serveAPI(map[string]string{nodesPath: gpuNode("gpu.replicas=4", "gpu=8")}).dryRun("churn-storm")
		Expect(said).To(ContainSubstring("time-sliced, and its pod asks for all 8 shares"))
	})

	It("that only DRA offers are named as such, and can be had through a runtime class", func() {
		server := serveAPI(map[string]string{
			nodesPath: gpuNode("", ""),
			"/apis/resource.k8s.io/v1/resourceslices": "{spec: {driver: gpu.nvidia.com, nodeName: n1}}",
		})
		_, said := server.dryRun("churn-storm")
		Expect(said).To(ContainSubstring("n1 would get no Job: it offers its GPUs only through DRA"))
		m, _ := server.dryRun("churn-storm --runtime-class nvidia")
		Expect(m.jobs).To(HaveLen(1))
	})
})

var _ = Describe("an exporter's pod", func() {
	const page = "--scrape http://127.0.0.1:9400/metrics"
	dryRun := func(image string, hostPID bool, flags string) (manifests, string) {
		pod := fmt.Sprintf("{metadata: {name: p, namespace: default}, spec: {hostPID: %t, containers: [{image: %q}]}}",
			hostPID, image)
		server := serveAPI(map[string]string{nodesPath: gpuNode("", "gpu=1"), podsPath: pod})
		return server.dryRun("agent-leak --pod app=exporter " + flags)
	}

	It("needs no hostPID if it is dcgm-exporter, and gets no check that was not asked for", func() {
		m, said := dryRun("nvcr.io/nvidia/k8s/dcgm-exporter:4", false, page)
		Expect(said).To(And(ContainSubstring("needs no hostPID"), Not(ContainSubstring("cannot pass"))))
		Expect(m.scenario().Agents).To(ConsistOf(HaveField("Accuracy.Memory.GPULabel", "UUID")))
		Expect(m.scenario().Checks).NotTo(ContainElement("agent-accuracy"))
	})

	DescribeTable("is looked at before the run", func(image string, hostPID bool, flags string, said OmegaMatcher) {
		_, notices := dryRun(image, hostPID, flags)
		Expect(notices).To(said)
	},
		Entry(nil, "exporter", false, page, MatchRegexp("cannot pass.* lacks hostPID.* --accuracy")),
		Entry(nil, "exporter", false, page+" --accuracy nvitop-exporter", HaveSuffix("give it hostPID\n")),
		Entry(nil, "dcgm-exporter", false, "", MatchRegexp("cannot pass.* --scrape")),
		Entry(nil, "exporter", false, page+" --accuracy nvidia_gpu_exporter", BeEmpty()),
		Entry(nil, "exporter", true, page, BeEmpty()),
	)
})
