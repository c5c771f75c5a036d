package main_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/plan"
	"github.com/gpusoak/gpusoak/scenarios"
)

type manifests struct {
	text   string
	kinds  []string
	jobs   []batchv1.Job
	secret corev1.Secret
	plan   *plan.Plan
}

func dryRun(args ...string) manifests {
	GinkgoHelper()
	fixed := []string{"run", "--dry-run", "--node", "gpu-1", "--image", "gpusoak:1"}
	return readManifests(offline(slices.Concat(fixed, args)...).stdout())
}

func readManifests(text string) manifests {
	GinkgoHelper()
	m := manifests{text: text}
	for _, document := range strings.Split("\n"+m.text, "\n---\n")[1:] {
		var kind metav1.TypeMeta
		Expect(yaml.Unmarshal([]byte(document), &kind)).To(Succeed())
		m.kinds = append(m.kinds, kind.Kind)
		switch kind.Kind {
		case "Job":
			m.jobs = append(m.jobs, batchv1.Job{})
			Expect(yaml.UnmarshalStrict([]byte(document), &m.jobs[len(m.jobs)-1])).To(Succeed())
		case "ConfigMap":
			var stored corev1.ConfigMap
			Expect(yaml.UnmarshalStrict([]byte(document), &stored)).To(Succeed())
			var err error
			m.plan, err = plan.Read(&stored)
			Expect(err).NotTo(HaveOccurred())
		case "Secret":
			Expect(yaml.UnmarshalStrict([]byte(document), &m.secret)).To(Succeed())
		}
	}
	return m
}

func (m manifests) pod() corev1.PodSpec { return m.jobs[0].Spec.Template.Spec }

func (m manifests) scenario() *scenarios.Scenario {
	GinkgoHelper()
	s, err := scenarios.Parse("it", []byte(m.secret.StringData["scenario.yaml"]))
	Expect(err).NotTo(HaveOccurred())
	return s
}

// granted lists what the pod may do that an ordinary one may not.
func (m manifests) granted() (all []string) {
	pod := m.pod()
	soak := pod.Containers[0].SecurityContext
	for _, capability := range soak.Capabilities.Add {
		all = append(all, string(capability))
	}
	for name, has := range map[string]bool{
		"hostNetwork": pod.HostNetwork,
		"token":       *pod.AutomountServiceAccountToken,
		"unconfined":  soak.AppArmorProfile != nil,
		"writable":    !*soak.ReadOnlyRootFilesystem,
		"privileged":  soak.Privileged != nil,
		"hostPath":    slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return v.HostPath != nil }),
	} {
		if has {
			all = append(all, name)
		}
	}
	return all
}

var _ = Describe("a dry run with no cluster", func() {
	It("has a Job for each node, of which only the first few go", func() {
		m := dryRun("driver-check", "--node", "gpu-2,gpu-1,"+strings.Repeat("n", 63)+".example", "--parallel", "2",
			"-n", "lab")
		Expect(m.kinds).To(Equal([]string{"ConfigMap", "Secret", "Job", "Job", "Job"}))
		for i, job := range m.jobs {
			Expect(job).To(And(
				HaveField("Namespace", "lab"), HaveField("Spec.Suspend", HaveValue(Equal(i == 2))),
				HaveField("Name", MatchRegexp(`^[a-z0-9-]{1,63}$`))))
		}
		Expect(m.pod().HostPID).To(BeTrue())
		Expect(m.jobs[0].Spec.Template.Annotations).To(Equal(map[string]string{
			"karpenter.sh/do-not-disrupt": "true", "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
		}))
		Expect(m.pod().Tolerations).To(ContainElement(corev1.Toleration{Operator: "Exists", Effect: "NoSchedule"}))
		Expect(m.pod().Containers).To(HaveEach(
			HaveField("SecurityContext.Capabilities.Drop", ConsistOf(corev1.Capability("ALL")))))
		Expect(m.pod().Containers[1].SecurityContext.Capabilities.Add).To(BeEmpty())
	})

	DescribeTable(
		"grants only what the scenario needs",
		func(command string, granted ...string) {
			Expect(dryRun(strings.Fields(command)...).granted()).To(ConsistOf(granted))
		},
		Entry(nil, "churn-storm"),
		Entry(nil, "driver-check", "SYS_ADMIN", "unconfined"),
		Entry(nil, "driver-check --runtime process"),
		Entry(nil, "churn-storm --driver-root /run/nvidia/driver", "hostPath"),
		Entry(nil, "churn-storm --keep-on-node /var/lib/gpusoak", "hostPath"),
		Entry(nil, "agent-leak --scrape http://127.0.0.1:8000/ --scrape-bearer-token-file "+
			"/var/run/secrets/kubernetes.io/serviceaccount/token -- exporter", "writable", "token"),
		Entry(nil, "agent-leak --scrape http://127.0.0.1:8000/ -- exporter", "writable"),
		Entry(nil, "agent-leak --match hostengine", "SYS_PTRACE", "DAC_READ_SEARCH", "unconfined"),
		Entry(nil, "agent-leak --match exporter --scrape http://localhost:9400/", "SYS_PTRACE", "DAC_READ_SEARCH",
			"unconfined", "hostNetwork"),
		Entry(nil, "agent-leak --pod app=exporter --scrape http://localhost:9400/", "SYS_PTRACE", "DAC_READ_SEARCH",
			"unconfined", "token"),
	)

	DescribeTable("gets the GPUs", func(flags string, reserved int, visible string) {
		soak := dryRun(append(strings.Fields(flags), "churn-storm")...).pod().Containers[0]
		Expect(soak.Resources.Limits.Name("nvidia.com/gpu", "").Value()).To(BeEquivalentTo(reserved))
		Expect(slices.Contains(soak.Env, corev1.EnvVar{Name: "NVIDIA_VISIBLE_DEVICES", Value: visible})).To(
			Equal(visible != ""))
	},
		Entry(nil, "--gpus 8", 8, ""), Entry(nil, "--runtime-class nvidia", 0, "all"),
		Entry(nil, "--runtime-class nvidia --gpus 2", 2, ""), Entry(nil, "--driver sim", 0, "void"))

	It("carries the user's text as it is, and only in the Secret", func() {
		word := "$(HOME)\n---\nkind: Pod\x1b[2J"
		m := dryRun("agent-leak", "--", "exporter", word)
		Expect(m.kinds).To(Equal([]string{"ConfigMap", "Secret", "Job"}))
		Expect(m.text).NotTo(ContainSubstring("\x1b"))
		Expect(m.pod().Containers[0].Args).NotTo(ContainElement(ContainSubstring("HOME")))
		Expect(m.scenario().Agents).To(ConsistOf(HaveField("Command", []string{"exporter", word})))
	})

	It("does not print the secrets in URLs", func() {
		m := dryRun("agent-leak", "--scrape", "http://127.0.0.1:1/metrics?token="+secret,
			"--", "exporter", "db://u:a/"+secret+"@127.0.0.1")
		Expect(m.text).NotTo(ContainSubstring(secret))
		Expect(m.secret.Data).To(BeEmpty())
		Expect(m.text).To(And(ContainSubstring("metrics?token=***"), ContainSubstring("db://***@127.0.0.1")))
	})

	It("does not print a page's login, and names its files where a pod has them", func() {
		m := dryRun(writeFile(`{version: 1, phases: [{duration: 1m}], agents: [{command: [server], `+
			`scrape: "https://127.0.0.1/", bearer_token: `+secret+`}]}`),
			"--scrape-cert-file", writeFile("certificate"), "--scrape-key-file", writeFile(secret))
		Expect(m.text).NotTo(ContainSubstring(secret))
		Expect(m.secret.Data).To(BeEmpty())
		Expect(m.secret.StringData).To(HaveKeyWithValue("agent-1-key", ""))
		Expect(m.scenario().Agents).To(ConsistOf(And(
			HaveField("BearerToken", "***"), HaveField("TLSConfig.KeyFile", "/scenario/agent-1-key"))))
	})

	It("does not print an action's credentials", func() {
		file := filepath.Join(GinkgoT().TempDir(), "action.yaml")
		text := `{version: 1, agents: [{command: [server]}], phases: [{duration: 1m, action: ` +
			`{request: "http://127.0.0.1/?token=` + secret + `", headers: {X-Auth: other-` + secret + `}}}]}`
		Expect(os.WriteFile(file, []byte(text), 0o600)).To(Succeed())
		m := dryRun(file)
		Expect(m.text).To(And(ContainSubstring("token=***"), Not(ContainSubstring(secret))))
		Expect(m.secret.Data["scenario.yaml"]).NotTo(ContainSubstring(secret))
	})

	It("does not print a variable's value", func() {
		m := dryRun(quiet("1m"))
		Expect(m.text).NotTo(ContainSubstring(secret))
		Expect(m.secret.Data["scenario.yaml"]).To(ContainSubstring(secret))
	})
})

var _ = Describe("the command line", func() {
	DescribeTable("names each mistake, and leaves nothing behind", func(command, cause string) {
		mistake := offline(strings.Fields(command)...)
		Expect(mistake.code()).To(Equal(2))
		Expect(mistake.said()).To(ContainSubstring(cause))
		Expect(mistake.Out.Contents()).To(BeEmpty())
		Expect(must("ls", "-A", mistake.home)).To(BeEmpty())
	},
		Entry(nil, "run --node a --image i", "one scenario"),
		Entry(nil, "run driver-chek --node a --image i", "driver-check"),
		Entry(nil, "run driver-check --node a", "--image is needed"),
		Entry(nil, "run driver-check --image i", "either --selector or --node"),
		Entry(nil, "run driver-check --image i --node a -l b", "either --selector or --node"),
		Entry(nil, "run driver-check --image i --selector=", "is empty"),
		Entry(nil, "run driver-check --image i -l a=(", "not a label selector"),
		Entry(nil, "run driver-check --image i --node ../a", "cannot name a node"),
		Entry(nil, "run driver-check --image i --node a --name A/b", "cannot name a run"),
		Entry(nil, "run driver-check --image i --node a -n A --dry-run", "cannot name a namespace"),
		Entry(nil, "run driver-check --image i --node a --parallel 0", "at least 1"),
		Entry(nil, "run driver-check --image i --node a --gpus 0", "at least 1"),
		Entry(nil, "run driver-check --image i --node a --duration 1s", "too short"),
		Entry(nil, "run driver-check --image i --node a --driver sim:1", "560.35.03"),
		Entry(nil, "run driver-check --image i --node a --driver-label v", "needs --driver sim"),
		Entry(nil, "run driver-check --image i --node a --keep-on-node runs", "must start with /"),
		Entry(nil, "run agent-leak --image i --node a --dry-run --match a --scrape https://a/ --scrape-ca-file absent",
			"from this machine: open absent"),
		Entry(nil, "run agent-leak --image i --node a", "no agent to watch"),
		Entry(nil, "run agent-leak --image i --node a --container c", "with --pod"),
		Entry(nil, "run agent-leak --image i --node a --pod-namespace n", "needs --pod"),
		Entry(nil, "run driver-check --image i --node a", "no cluster is configured"),
		Entry(nil, "status --kubeconfig absent", "absent"),
		Entry(nil, "collect", "the name of one run"),
		Entry(nil, "clean a b", "the name of one run"),
	)

	It("refuses a scenario that needs Docker or a PID", func() {
		mistake := offline("run",
			writeFile("version: 1\nagents: [{image: exporter}, {pid: 7}]\nphases: [{duration: 1m}]"), "--node", "a",
			"--image", "i")
		Expect(mistake.code()).To(Equal(2))
		Expect(mistake.said()).To(And(ContainSubstring("has no Docker"), ContainSubstring("named by a PID")))
	})

	It("refuses a service, which a pod cannot follow", func() {
		mistake := offline("run", "agent-leak", "--service", "nvidia-dcgm", "--node", "a", "--image", "i")
		Expect(mistake.code()).To(Equal(2))
		Expect(mistake.said()).To(ContainSubstring("nor its cgroups: use --match"))
	})

	It("gives its version, and completes scenarios and flags", func() {
		Expect(offline("version").stdout()).To(MatchRegexp(`^kubectl-gpusoak \S+`))
		Expect(offline("__complete", "run", "").stdout()).To(ContainSubstring("driver-check"))
		Expect(offline("__complete", "run", "--driver", "").stdout()).To(ContainSubstring("sim:560.35.03"))
	})
})
