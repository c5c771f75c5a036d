package main_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
)

const image = "localhost/gpusoak:specs"

// testbed is a real cluster of the nodes n1 and n2, which have the release's image.
type testbed struct{ script, dir string }

func startTestbed() testbed {
	GinkgoHelper()
	root, err := filepath.Abs("../..")
	Expect(err).NotTo(HaveOccurred())
	t := testbed{filepath.Join(root, ".ci/kubernetes/cluster"), newDir()}
	if lacking, err := exec.Command(t.script, "check").Output(); err != nil {
		why := "this machine lacks " + strings.TrimSpace(string(lacking))
		if os.Getenv("GPUSOAK_CI") == "1" {
			Fail(why)
		}
		fmt.Fprintln(os.Stderr, "skipping the specs on a cluster: "+why)
		Skip(why)
	}
	archive := filepath.Join(scratch, "image.tar")
	must("go", "build", "-o", scratch, "../gpusoak")
	must(filepath.Join(root, ".ci/release"), "image", scratch, archive, image)

	cmd := exec.Command(t.script, "start", t.dir, archive)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	cluster, err := gexec.Start(cmd, nil, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { Eventually(cluster.Terminate()).Should(gexec.Exit()) })
	Eventually(cluster).Should(gbytes.Say("ready"))
	t.kubectl("apply", "-f", filepath.Join(root, "docs/kubernetes-rbac.yaml"))
	return t
}

// kubectl acts as the administrator.
func (t testbed) kubectl(args ...string) string {
	GinkgoHelper()
	return must(
		slices.Concat([]string{t.script, "exec", t.dir, "kubectl", "--cache-dir", filepath.Join(t.dir, "cache")},
			args)...)
}

// plugin acts as a user who has only the rights that the docs ask for.
func (t testbed) plugin(verb string, args ...string) *invocation {
	GinkgoHelper()
	return launch(
		slices.Concat(
			[]string{
				t.script,
				"exec",
				t.dir,
				"kubectl",
				"gpusoak",
				verb,
				"-n",
				"gpusoak",
				"--as",
				"ada",
				"--as-group",
				"gpusoak-users",
			},
			args,
		)...)
}

// run starts a scenario on both nodes.
func (t testbed) run(name, scenario string, args ...string) *invocation {
	GinkgoHelper()
	return t.plugin(
		"run",
		slices.Concat(
			[]string{scenario, "--name", name, "--selector", "pool=gpu", "--image", image, "--format", "json"},
			args)...)
}

// stages gives those of n1 and n2, as status tells them.
func (t testbed) stages(name string) (stages []string) {
	GinkgoHelper()
	var states []struct{ Stage string }
	Expect(json.Unmarshal([]byte(t.plugin("status", name, "--format", "json").stdout()), &states)).To(Succeed())
	for _, state := range states {
		stages = append(stages, state.Stage)
	}
	return stages
}

// pod names the one pod of a node that has a label.
func (t testbed) pod(namespace, label, node string) string {
	GinkgoHelper()
	return t.kubectl("get", "pods", "-n", namespace, "-l", label, "--field-selector", "spec.nodeName="+node, "-o",
		"jsonpath={.items[0].metadata.name}")
}

// objects lists all that a run could leave, whatever its labels.
func (t testbed) objects() []string {
	GinkgoHelper()
	all := strings.Fields(
		t.kubectl("get",
			"jobs,pods,configmaps,secrets,serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings", "-A",
			"-o", "name"),
	)
	return slices.DeleteFunc(all, func(name string) bool { return !strings.Contains(name, "gpusoak") })
}

func (i *invocation) running(nodes ...string) {
	GinkgoHelper()
	for _, node := range nodes {
		Eventually(func() string {
			if i.ExitCode() != -1 && !strings.Contains(i.said(), node+": running") {
				StopTrying("it ended: " + i.said()).Now()
			}
			return i.said()
		}).Should(ContainSubstring(node + ": running"))
	}
}

// kill ends the process with SIGKILL, as a laptop that loses power would.
func (i *invocation) kill() {
	GinkgoHelper()
	Eventually(i.Kill()).Should(gexec.Exit(128 + int(syscall.SIGKILL)))
}
