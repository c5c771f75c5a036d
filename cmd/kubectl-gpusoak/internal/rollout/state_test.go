package rollout

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/gpusoak/gpusoak/scenarios"
)

// The plugin's own specs meet the common states on a real cluster. These are the rest.
func TestRollout(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "rollout")
}

// object is nil for no text.
func object[T batchv1.Job | corev1.Pod | corev1.Node](text string) (o *T) {
	GinkgoHelper()
	Expect(yaml.UnmarshalStrict([]byte(text), &o)).To(Succeed())
	return o
}

func pod(soak, record string) string {
	return "status: {containerStatuses: [{name: soak, state: {" + soak + "}}, {name: record, state: {" + record + "}}]}"
}

const (
	plain     = "{}"
	suspended = "spec: {suspend: true}"
	running   = "running: {}"
	notReady  = `status: {conditions: [{type: Ready, status: "False", message: runtime is down}]}`
)

var _ = DescribeTable(
	"a node's state",
	func(job, pod, node string, stage Stage, reason string) {
		state := snapshot{object[batchv1.Job](job), object[corev1.Pod](pod), object[corev1.Node](node)}.state()
		Expect(state).To(And(HaveField("Stage", stage), HaveField("Reason", reason)))
	},
	Entry("with its Job deleted", "", "", plain, Ended, "its Job was deleted"),
	Entry("queued while it is down", suspended, "", notReady, Queued, "the node is not ready (runtime is down)"),
	Entry("queued behind its own pod", suspended, plain, plain, Queued, "the pod of its last try has not gone"),
	Entry("backing off a pull", plain, pod("waiting: {reason: ImagePullBackOff, message: denied}", ""), plain, Starting,
		"it cannot pull the image (ImagePullBackOff: denied)"),
	Entry("removed while it ran", plain, pod(running, running), "", Lost,
		"it was lost before its record was fetched: the node is no longer in the cluster"),
	Entry("failing a check", plain, pod("terminated: {exitCode: 1, message: FAIL}", running), plain, Finished, ""),
	Entry("with no driver", plain,
		pod(`terminated: {exitCode: 2, message: "gpusoak: first\ngpusoak: no driver\n"}`, running), plain, Finished,
		"gpusoak could not work there (no driver)"),
	Entry("killed for memory", plain, pod("terminated: {exitCode: 137, reason: OOMKilled}", running), plain, Finished,
		"gpusoak ended with code 137 (OOMKilled)"),
	Entry("under disk pressure", plain, "status: {phase: Failed, reason: Evicted, message: Low on disk.}", plain, Ended,
		"its pod was evicted (Low on disk)"),
	Entry("refused its shares of time-sliced GPUs", plain,
		"status: {phase: Failed, reason: UnexpectedAdmissionError, message: 'Allocate failed due to rpc error: "+
			"invalid request: maximum request size for shared resources is 1; found 8, which is unexpected'}",
		plain, Ended,
		"its device plugin gives a pod only one share of a GPU (failRequestsGreaterThanOne): "+
			"--gpus 1 tests one GPU, and --runtime-class nvidia all of them, unreserved"),
	Entry("never collected", plain, "status: {phase: Failed, reason: DeadlineExceeded}", plain, Ended,
		"its record was not collected within --hold"),
	Entry("with its pod deleted", `status: {conditions: [{type: Failed, status: "True"}]}`, "", plain, Ended,
		"its pod was deleted"),
	Entry("whose Job ended well, with no record", `status: {conditions: [{type: Complete, status: "True"}]}`, "", plain,
		Ended, "its pod was deleted"),
	Entry(
		"evicted after it was collected",
		`{metadata: {annotations: {gpusoak/collected: /runs/a}}, `+
			`status: {conditions: [{type: Failed, status: "True"}]}}`,
		"",
		plain,
		Collected,
		"",
	),
)

var _ = It("masks a scenario's variables in a reason that quotes a log", func() {
	s, err := scenarios.Parse(
		"it",
		[]byte(
			"version: 1\nagents: [{command: [a], env: {A: hunter2, B: hunter2000, C: 1}}]\nphases: [{duration: 1s}]"),
	)
	Expect(err).NotTo(HaveOccurred())
	c := collector{secrets: secretsOf(s)}
	Expect(c.mask("code 1: no /opt/hunter2000 for hunter2")).To(Equal("code 1: no /opt/*** for ***"))
})
