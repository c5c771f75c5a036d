package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/plan"
	"github.com/gpusoak/gpusoak/harness/result"
)

// What the plugin notes on a Job. A suspended Job with neither waits for its turn.
const (
	reasonAnnotation    = "gpusoak/reason"    // why its node cannot pass
	collectedAnnotation = "gpusoak/collected" // the directory that its record went to
)

// Stage is how far a node has come.
type Stage string

// A node goes through these in order, unless it is lost or ends early.
const (
	Queued    Stage = "queued"
	Starting  Stage = "starting"
	Running   Stage = "running"
	Finished  Stage = "finished" // its pod has the record
	Collected Stage = "collected"
	Lost      Stage = "lost"  // it may come back, with its record
	Ended     Stage = "ended" // with no record to fetch
)

// State is what the cluster says of a node.
type State struct {
	Node  string `json:"node"`
	Stage Stage  `json:"stage"`
	// Reason is what holds it up, or why it cannot pass.
	Reason string `json:"reason,omitempty"`
	// Verdict is the node's own, while its pod is there to tell.
	Verdict   result.Verdict `json:"verdict,omitempty"`
	Since     time.Time      `json:"since,omitzero"` // when it began to run, or went down
	Collected string         `json:"collected,omitempty"`

	pod       string
	permanent bool // waiting would change nothing
	// podLost is set if its pod ended uncollected, on a node that is still there. It may still be stopping.
	podLost, stopping bool
}

// snapshot is a node's objects at one moment. Each is nil if it is not there.
type snapshot struct {
	job  *batchv1.Job
	pod  *corev1.Pod
	node *corev1.Node
}

func (s snapshot) state() State {
	if s.job == nil {
		return State{Stage: Ended, Reason: "its Job was deleted"}
	}
	reason := s.job.Annotations[reasonAnnotation]
	collected := s.job.Annotations[collectedAnnotation]
	suspended := s.job.Spec.Suspend != nil && *s.job.Spec.Suspend
	var state State
	switch {
	case suspended && reason+collected == "":
		return s.queued()
	case suspended:
		state.Stage = Ended
	default:
		state = s.started()
	}
	// Once the record is fetched, it does not matter what became of the pod.
	if state.Stage == Ended && reason+collected != "" {
		state.Reason = reason
		state.podLost = false
		if collected != "" {
			state.Stage = Collected
		}
	}
	state.Collected = collected
	return state
}

func (s snapshot) queued() State {
	state := State{Stage: Queued, permanent: s.node == nil}
	state.Reason, state.Since = nodeProblem(s.node)
	if state.Reason == "" && s.pod != nil {
		state.Reason = "the pod of its last try has not gone"
	}
	return state
}

func (s snapshot) started() State {
	if why := s.ended(); why != "" {
		stopping := s.pod != nil && container(s.pod, plan.SoakContainer).Running != nil
		return State{Stage: Ended, Reason: why, podLost: s.node != nil && !s.refusedShares(), stopping: stopping}
	}
	down, since := nodeProblem(s.node)
	if s.pod == nil {
		return State{Stage: Starting, Reason: down}
	}
	soak := container(s.pod, plan.SoakContainer)
	recordKeeper := container(s.pod, plan.RecordContainer)
	state := State{pod: s.pod.Name}
	switch {
	case down != "" && began(soak):
		state.Stage = Lost
		state.Reason = "it was lost before its record was fetched: " + down
		state.Since = since
		state.permanent = s.node == nil
	case soak.Running != nil:
		state.Stage = Running
		state.Since = soak.Running.StartedAt.Time
	case soak.Terminated != nil && recordKeeper.Running != nil:
		state.Stage = Finished
		state.Verdict, state.Reason = outcome(soak.Terminated)
	default:
		state.Stage = Starting
		state.Reason, state.permanent = startProblem(s.pod)
		state.Reason = cmp.Or(down, state.Reason)
	}
	return state
}

// ended says why there is no record to be had, if there is none.
func (s snapshot) ended() string {
	if pod := s.pod; pod != nil {
		for _, c := range pod.Status.Conditions {
			if c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue {
				return "its pod was evicted" + detail(c.Reason, c.Message)
			}
		}
		recordKeeper := container(pod, plan.RecordContainer).Terminated
		over := pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
		switch {
		case pod.DeletionTimestamp != nil:
			return "its pod was deleted"
		case !over:
			return ""
		case pod.Status.Reason == "DeadlineExceeded":
			return "its record was not collected within --hold"
		case pod.Status.Reason == "Evicted":
			return "its pod was evicted" + detail("", pod.Status.Message)
		case s.refusedShares():
			return "its device plugin gives a pod only one share of a GPU (failRequestsGreaterThanOne): " +
				"--gpus 1 tests one GPU, and --runtime-class nvidia all of them, unreserved"
		case pod.Status.Reason != "" || recordKeeper == nil:
			return "its node stopped or refused its pod" + detail(pod.Status.Reason, pod.Status.Message)
		}
		return "the container that keeps its record ended" + detail(recordKeeper.Reason,
			lastError(recordKeeper.Message))
	}
	for _, c := range s.job.Status.Conditions {
		switch {
		case c.Status != corev1.ConditionTrue:
		case c.Reason == batchv1.JobReasonPodFailurePolicy:
			return "its pod was evicted"
		case c.Type == batchv1.JobFailed || c.Type == batchv1.JobComplete:
			return "its pod was deleted"
		}
	}
	return ""
}

// refusedShares reports whether NVIDIA's device plugin turned the pod away for asking for several shares.
func (s snapshot) refusedShares() bool {
	return s.pod != nil && strings.Contains(s.pod.Status.Message, "maximum request size for shared resources is 1")
}

// nodeProblem says what is wrong with a node, and since when.
func nodeProblem(node *corev1.Node) (string, time.Time) {
	if node == nil {
		return "the node is no longer in the cluster", time.Time{}
	}
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue {
			return "the node is not ready" + detail("", c.Message), c.LastTransitionTime.Time
		}
	}
	return "", time.Time{}
}

func container(pod *corev1.Pod, name string) corev1.ContainerState {
	for _, c := range pod.Status.ContainerStatuses {
		if c.Name == name {
			return c.State
		}
	}
	return corev1.ContainerState{}
}

func began(c corev1.ContainerState) bool { return c.Running != nil || c.Terminated != nil }

// startProblem says why a pod does not start. It is empty for one that is just slow.
func startProblem(pod *corev1.Pod) (reason string, permanent bool) {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			// The rest of the scheduler's message is about the cluster's other nodes.
			message, _, _ := strings.Cut(c.Message, " preemption:")
			return "its pod stayed pending" + detail("", message), false
		}
	}
	for _, c := range pod.Status.ContainerStatuses {
		switch waiting := c.State.Waiting; {
		case waiting == nil || waiting.Reason == "ContainerCreating" || waiting.Reason == "PodInitializing":
		case strings.Contains(waiting.Reason, "Image"):
			permanent = waiting.Reason == "ErrImageNeverPull" || waiting.Reason == "InvalidImageName"
			return "it cannot pull the image" + detail(waiting.Reason, waiting.Message), permanent
		default:
			return "its container cannot be made" + detail(waiting.Reason, waiting.Message), false
		}
	}
	return "", false
}

// outcome gives a reason when gpusoak ended with no verdict.
func outcome(end *corev1.ContainerStateTerminated) (result.Verdict, string) {
	switch end.ExitCode {
	case cli.ExitPass:
		return result.Pass, ""
	case cli.ExitFail:
		return result.Fail, ""
	case cli.ExitInconclusive:
		return result.Inconclusive, ""
	case cli.ExitError:
		return result.Inconclusive, "gpusoak could not work there" + detail("", lastError(end.Message))
	}
	return result.Inconclusive, fmt.Sprintf("gpusoak ended with code %d", end.ExitCode) + detail(end.Reason, "")
}

// lastError picks the error out of the end of a log.
func lastError(log string) string {
	lines := strings.Split(strings.TrimSpace(log), "\n")
	for _, line := range slices.Backward(lines) {
		if said, ok := strings.CutPrefix(line, "gpusoak: "); ok {
			return said
		}
	}
	return lines[len(lines)-1]
}

func detail(code, message string) string {
	message = strings.TrimSuffix(strings.TrimSpace(message), ".")
	if code != "" && message != "" {
		code += ": "
	}
	if code+message == "" {
		return ""
	}
	return " (" + code + message + ")"
}
