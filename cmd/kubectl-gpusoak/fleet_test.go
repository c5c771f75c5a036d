package main_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

const secret = "s3cr3t-t0ken"

// quiet is a scenario that costs little CPU, as many run side by side.
func quiet(length string) string {
	return writeFile(fmt.Sprintf(`version: 1
sample: 200ms
agents: [{command: [gpusoak, sim-agent, --interval, 1s], env: {TOKEN: %s}}]
phases: [{duration: %s, workers: [{memory: 64MiB}]}]
checks: [agent-alive]`, secret, length))
}

func whole() OmegaMatcher {
	return And(HaveField("Result.Complete", true),
		HaveField("Result.Findings", Not(ContainElement(HaveField("Summary", ContainSubstring("damaged"))))))
}

func inconclusive(reason string) OmegaMatcher {
	return And(HaveField("Verdict", result.Inconclusive), HaveField("Reason", ContainSubstring(reason)))
}

// A run is mostly waiting, so several go on at once. The specs are in the order
// in which their runs need attention.
var _ = Describe("on a cluster of two nodes, one of them cordoned", Label("slow"), Ordered, ContinueOnFailure, func() {
	var t testbed
	var before []string
	var drivers, queued, pending, absent, evicted, leak *invocation
	var driversDir, queuedDir, keptDir string

	BeforeAll(func() {
		t = startTestbed()
		t.kubectl("apply", "-f", "testdata/exporter.yaml")
		t.kubectl("label", "node", "n1", "pool=gpu", "driver=560.35.03")
		t.kubectl("label", "node", "n2", "pool=gpu", "driver=570.172.08")
		t.kubectl("cordon", "n2")
		offers := map[string]string{
			"n1": `{"nvidia.com/gpu": "4"}`,
			"n2": `{"nvidia.com/gpu": "4", "example.com/gpu": "1"}`,
		}
		for node, offer := range offers {
			t.kubectl("patch", "node", node, "--subresource=status", "--type=merge", "-p",
				fmt.Sprintf(`{"status": {"capacity": %s, "allocatable": %[1]s}}`, offer))
		}
		before = t.objects()
		driversDir = newDir()
		queuedDir = newDir()
		keptDir = newDir()
		t.kubectl("rollout", "status", "-n", "monitoring", "daemonset/exporter")
		leak = t.run("leak", writeFile("version: 1\nsample: 200ms\nphases: [{duration: 30s}]"),
			"--pod", "app=exporter", "--pod-namespace", "monitoring", "--scrape", "http://127.0.0.1:9400/metrics",
			"--scrape-bearer-token-file", writeFile(secret))
		drivers = t.run("drivers", "driver-check", "--duration", "30s", "--driver", "sim", "--driver-label", "driver",
			"--out", driversDir)
		queued = t.run("queued", quiet("5s"), "--driver", "sim", "--gpus", "1", "--parallel", "1", "--out", queuedDir)
		pending = t.run("pending", quiet("3s"), "--driver", "sim", "--gpu-resource", "example.com/gpu", "--gpus", "1",
			"--parallel", "1", "--patience", "30s")
		evicted = t.run("evicted", quiet("1h"), "--driver", "sim", "--keep-on-node", keptDir,
			"--budget", "1KiB/scrape")
		absent = t.run("absent", quiet("3s"), "--driver", "sim", "--image", "localhost/absent:1", "--image-pull-policy",
			"Never")
	})

	It("leaves the nodes that have begun to go on when the plugin is killed", func() {
		queued.running("n1")
		queued.kill()
		drivers.running("n1", "n2")
		drivers.kill()
		Expect(t.stages("drivers")).To(Equal([]string{"running", "running"}))
	})

	It("finds a DaemonSet's pod by its label, which is then replaced on one node", func() {
		leak.running("n1")
		log := func() string { return t.kubectl("logs", "-n", "gpusoak", t.pod("gpusoak", "gpusoak/run=leak", "n1")) }
		Eventually(log).Should(MatchRegexp(`left \| exporter \d`))
		t.kubectl("delete", "pod", "-n", "monitoring", "--wait=false", t.pod("monitoring", "app=exporter", "n1"))
	})

	It("keeps a node queued while no plugin is there", func() {
		Eventually(func() []string { return t.stages("queued") }).Should(Equal([]string{"finished", "queued"}))
		queued = t.plugin("collect", "queued", "--out", queuedDir, "--format", "json")
		drivers = t.plugin("collect", "drivers", "--out", driversDir, "--format", "json")
	})

	It("says which nodes cannot pull the image, and refuses a name that is taken", func() {
		Expect(absent.fleet(3).Nodes).To(And(
			HaveLen(2), HaveEach(And(inconclusive("cannot pull the image"), HaveField("Untested", 4)))))
		again := t.run("absent", quiet("3s"), "--driver", "sim")
		Expect(again.code()).To(Equal(2))
		Expect(again.said()).To(ContainSubstring("already has a run named absent"))
		Expect(t.stages("absent")).To(Equal([]string{"ended", "ended"}))
	})

	It("passes on what a node says that it cannot pass", func() {
		Eventually(evicted.said).Should(MatchRegexp(`n[12]: \S+ cannot pass its budget for each scrape`))
	})

	It("goes on after Ctrl-C, judges a run so far, and says that a pod was evicted", func() {
		evicted.running("n1", "n2")
		Eventually(evicted.Signal(syscall.SIGINT).Exited).Should(BeClosed())
		Expect(evicted.code()).To(Equal(3))
		Expect(evicted.said()).To(ContainSubstring("kubectl gpusoak collect evicted -n gpusoak"))
		pod := t.pod("gpusoak", "gpusoak/run=evicted", "n2")
		t.kubectl("create", "--raw", "/api/v1/namespaces/gpusoak/pods/"+pod+"/eviction", "-f",
			writeFile(fmt.Sprintf(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, pod)))
		t.kubectl("wait", "--for", "delete", "-n", "gpusoak", "--timeout", patience.String(), "pod/"+pod)
		soFar := t.plugin("collect", "evicted", "--now", "--format", "json").fleet(3)
		Expect(soFar.node("n1")).To(And(inconclusive("still running"), HaveField("Result.Complete", false)))
		Expect(soFar.node("n2")).To(And(inconclusive("evicted"), inconclusive("stays in "+keptDir)))
	})

	It("fetches from their nodes the records of pods that were evicted or deleted", func() {
		t.kubectl("delete", "pod", "-n", "gpusoak", "--wait=false", t.pod("gpusoak", "gpusoak/run=evicted", "n1"))
		for _, which := range []string{"from the nodes", "again, from the first directory"} {
			fleet := t.plugin("collect", "evicted", "--format", "json").fleet(3)
			Expect(fleet.node("n1")).To(inconclusive("deleted"), which)
			Expect(fleet.node("n2")).To(inconclusive("evicted"), which)
			Expect(fleet.Nodes).To(HaveEach(And(
				HaveField("Result.Run.Seconds", BeNumerically(">", 0)), HaveField("Result.Provisional", false))), which)
		}
		Expect(t.stages("evicted")).To(Equal([]string{"collected", "collected"}))
	})

	It("says which node offers its GPUs only through DRA", func() {
		t.kubectl("create", "-f", writeFile(`{"apiVersion": "resource.k8s.io/v1", "kind": "ResourceSlice",
			"metadata": {"name": "n1"}, "spec": {"driver": "gpu.nvidia.com", "nodeName": "n1",
			"pool": {"name": "n1", "resourceSliceCount": 1}, "devices": [{"name": "gpu-0"}]}}`))
		dry := t.run("dra", "churn-storm", "--gpu-resource", "example.com/none", "--dry-run")
		Expect(dry.code()).To(BeZero())
		Expect(dry.said()).To(MatchRegexp(`n1 [^\n]*only through DRA[^\n]*\n.*n2 [^\n]*offers no example.com/none`))
	})

	It("leaves nothing of a run that the cluster refuses", func() {
		t.kubectl("create", "role", "look", "-n", "monitoring", "--verb", "list", "--resource", "pods")
		t.kubectl("create", "rolebinding", "look", "-n", "monitoring", "--role", "look", "--group", "lookers")
		t.kubectl("create", "rolebinding", "lookers", "-n", "gpusoak", "--role", "gpusoak-user", "--group", "lookers")
		t.kubectl("create", "clusterrolebinding", "lookers", "--clusterrole", "gpusoak-nodes", "--group", "lookers")
		refused := launch(t.script, "exec", t.dir, plugin, "run", "agent-leak", "--name", "refused", "--node", "n1",
			"--image", image, "--pod", "app=exporter", "--pod-namespace", "monitoring", "-n", "gpusoak", "--as", "bo",
			"--as-group", "lookers")
		Expect(refused.code()).To(Equal(2))
		Expect(refused.said()).To(ContainSubstring(`cannot create resource "roles"`))
		Expect(t.objects()).NotTo(ContainElement(ContainSubstring("refused")))
		Expect(os.ReadDir(refused.home)).To(BeEmpty())
	})

	It("starts the queued node at collect, lists the GPUs that it did not test, and frees those that it did", func() {
		Expect(queued.fleet(0).Nodes).To(And(
			HaveLen(2), HaveEach(And(whole(), HaveField("GPUs", 4), HaveField("Untested", 3)))))
		Eventually(func() string {
			return t.kubectl("get", "pods", "-n", "gpusoak", "-l", "gpusoak/run=queued", "-o", "name")
		}).Should(BeEmpty())
		Expect(t.stages("queued")).To(Equal([]string{"collected", "collected"}))
		Expect(t.plugin("collect", "queued", "--format", "json").fleet(0).Nodes).To(
			And(HaveLen(2), HaveEach(whole())), "into another directory")
	})

	It("keeps a scenario's secrets out of the records, and out of every object but its Secret", func() {
		Expect(os.ReadFile(filepath.Join(queuedDir, "nodes/n1/scenario.yaml"))).To(ContainSubstring("TOKEN"))
		Expect(filepath.WalkDir(queuedDir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				Expect(os.ReadFile(path)).NotTo(ContainSubstring(secret), path)
			}
			return err
		})).To(Succeed())
		Expect(t.kubectl("get", "jobs,pods,configmaps", "-n", "gpusoak", "-o", "yaml")).NotTo(ContainSubstring(secret))
	})

	It("loses nothing when the plugin is killed, and blames the driver version", func() {
		fleet := drivers.fleet(1)
		Expect(fleet.node("n1")).To(And(
			whole(), HaveField("Driver", "560.35.03"), HaveField("Verdict", result.Fail),
			HaveField("Result.Node.Host", "n1")))
		Expect(fleet.node("n2")).To(And(
			whole(), HaveField("Driver", "570.172.08"), HaveField("Result.Run.Runtime", "namespace")))
		namespaces := ContainElement(
			And(HaveField("Check", "pid-namespace"), HaveField("Subject", "inside"), HaveField("Verdict", result.Pass)))
		Expect(fleet.node("n2").Result.Findings).To(namespaces)
		// Six runs share the CPUs, so the node may get too little load to settle the other checks.
		Expect(fleet.node("n2").Result.Findings).NotTo(ContainElement(HaveField("Verdict", result.Fail)))
		Expect(fleet.Findings).To(ContainElement(And(
			HaveField("Check", "pid-namespace"), HaveField("Follows", result.FollowsDriver),
			HaveField("Drivers", ConsistOf("560.35.03")))))
		for _, n := range fleet.Nodes {
			Expect(must("env", "-C", filepath.Join(driversDir, n.Path), "sha256sum", "--check", "SHA256SUMS")).To(
				ContainSubstring("end.json: OK"))
			Expect(filepath.Join(driversDir, n.Report)).To(BeARegularFile())
		}
		again := launch(filepath.Join(scratch, "gpusoak"), "report", driversDir, "--format", "json")
		Expect(again.fleet(1).Findings).To(Equal(fleet.Findings))
	})

	It("lets another node have the turn of one that stays pending", func() {
		fleet := pending.fleet(3)
		Expect(fleet.node("n1")).To(inconclusive("Insufficient example.com/gpu"))
		Expect(fleet.node("n2")).To(And(whole(), HaveField("Verdict", result.Pass)))
		Expect(pending.said()).To(
			MatchRegexp(`(?s)n1: [^\n]*tried again after the others.*n2: collected.*n1: its pod stayed pending`))
	})

	It("fails the DaemonSet's leak, and has followed the pod that was replaced", func() {
		fleet := leak.fleet(1)
		Expect(fleet.node("n2").Result.Findings).To(ContainElement(And(
			HaveField("Check", "leak"),
			HaveField("Subject", "exporter"),
			HaveField("Metric", result.Memory),
			HaveField("Verdict", result.Fail),
			HaveField("PerHour.Value", BeNumerically("~", 512<<10*3600, 128<<10*3600)),
		)))
		Expect(fleet.node("n2").Result.Agents).To(ConsistOf(And(
			HaveField("Restarts", 0), HaveField("Version", "specs"))))
		Expect(fleet.node("n1").Result.Agents).To(ConsistOf(HaveField("Restarts", 1)))

		stored, err := filepath.Glob(filepath.Join(leak.home, "gpusoak-runs/*-leak/nodes/n1/result.json"))
		Expect(stored, err).To(HaveLen(1))
		var replaced result.Result
		Expect(json.Unmarshal([]byte(must("cat", stored[0])), &replaced)).To(Succeed())
		Expect(replaced.Events).NotTo(ContainElement(HaveField("Text", ContainSubstring("could not be read"))))
		Expect(replaced.Series).To(
			ContainElement(And(HaveField("Metric", result.SeriesCount),
				HaveField("Seconds", ContainElement(BeNumerically(">", 27))))),
			"scrapes follow it to its new address")
	})

	It("keeps one node's result whole when the other stops", func() {
		lost := t.run("lost", quiet("12s"), "--driver", "sim", "--patience", "1h")
		lost.running("n1", "n2")
		must(t.script, "stop-node", t.dir, "n1")
		Eventually(lost.said).Should(ContainSubstring("n2: collected"), "while it still waits for n1")
		lost.kill()
		Eventually(func() []string { return t.stages("lost") }).Should(Equal([]string{"lost", "finished"}))
		fleet := t.plugin("collect", "lost", "--patience", "1s", "--format", "json").fleet(3)
		Expect(fleet.node("n1")).To(And(inconclusive("lost"), HaveField("Untested", 4)))
		Expect(fleet.node("n2")).To(And(whole(), HaveField("Verdict", result.Pass)))
	})

	It("cleans every object away, those of the stopped node too", func() {
		var runs []struct{ Name string }
		Expect(json.Unmarshal([]byte(t.plugin("status", "--format", "json").stdout()), &runs)).To(Succeed())
		Expect(runs).To(HaveLen(7))
		var cleaning []*invocation
		for _, run := range runs {
			cleaning = append(cleaning, t.plugin("clean", run.Name))
		}
		for _, clean := range cleaning {
			Expect(clean.stdout()).To(HavePrefix("removed run"))
		}
		Expect(t.objects()).To(Equal(before))
		Expect(t.plugin("collect", "drivers").code()).To(Equal(2))
	})
})
