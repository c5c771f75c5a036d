package plan

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gpusoak/gpusoak/cmd/internal/parcel"
)

// A pod has two containers. One soaks, and its exit code is the verdict. The
// other has no privilege, and outlives it so that the record can be fetched.
const (
	SoakContainer   = "soak"
	RecordContainer = "record"
)

// JobLabel is on a pod, with the name of its Job.
const JobLabel = "gpusoak/job"

// Grace is how long a pod has to stop: agents get 20 s, and then the report is written.
const Grace = time.Minute

const (
	program     = "gpusoak"
	scenarioDir = "/scenario"
	driverDir   = "/driver"
	recordDir   = "/record"
	runDir      = recordDir + "/run"
)

// SendCommand makes a pod's record container write its parcel.
func SendCommand() []string { return []string{program, parcel.SendCommand, runDir} }

// Job makes a node's Job, which is suspended until the node's turn comes. It is
// never retried: whatever ended the first try is that node's result.
func (p *Plan) Job(n Node) *batchv1.Job { return p.job(p.JobName(n.Name), p.soakPod(n)) }

func (p *Plan) job(name string, pod corev1.PodSpec) *batchv1.Job {
	labels := p.labels()
	labels[JobLabel] = name
	return &batchv1.Job{
		TypeMeta: metav1.TypeMeta{APIVersion: "batch/v1", Kind: "Job"}, ObjectMeta: p.meta(p.Namespace, name),
		Spec: batchv1.JobSpec{
			Suspend: new(true), BackoffLimit: new(int32(0)),
			// With this rule the Job tells of an eviction after its pod is gone.
			PodFailurePolicy: &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{
				{
					Action: batchv1.PodFailurePolicyActionFailJob,
					OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{
						{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue},
					},
				},
			}},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{
					Labels: labels,
					// An autoscaler would take a cordoned or nearly empty node away, and the soak with it.
					Annotations: map[string]string{
						"cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
						"karpenter.sh/do-not-disrupt":                    "true",
					},
				},
				Spec: pod,
			},
		},
	}
}

// basePod runs on a node, and has only the container that keeps the record.
func (p *Plan) basePod(n Node) corev1.PodSpec {
	pod := corev1.PodSpec{
		Containers:                    []corev1.Container{p.recordContainer()},
		RestartPolicy:                 corev1.RestartPolicyNever,
		TerminationGracePeriodSeconds: new(int64(Grace.Seconds())),
		AutomountServiceAccountToken:  new(false),
		EnableServiceLinks:            new(false),
		// Setting nodeName would go round the scheduler, which knows whether the GPUs are free.
		Affinity: &corev1.Affinity{
			NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{
					{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{n.Name}},
				}}},
			}},
		},
		// The user chose this node, so run there even if it is cordoned or reserved. A
		// node that is unreachable for a while keeps its pod, and with it the record.
		Tolerations: []corev1.Toleration{
			{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
			{Key: corev1.TaintNodeNotReady, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute},
			{
				Key:      corev1.TaintNodeUnreachable,
				Operator: corev1.TolerationOpExists,
				Effect:   corev1.TaintEffectNoExecute,
			},
		},
		Volumes: []corev1.Volume{p.recordVolume(n.Name)},
	}
	for _, name := range p.PullSecrets {
		pod.ImagePullSecrets = append(pod.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	return pod
}

func (p *Plan) soakPod(n Node) corev1.PodSpec {
	pod := p.basePod(n)
	pod.Containers = slices.Insert(pod.Containers, 0, p.soakContainer(n))
	pod.HostPID = true
	pod.HostNetwork = p.Needs.HostNetwork
	pod.AutomountServiceAccountToken = new(p.Needs.Account())
	scenario := &corev1.SecretVolumeSource{SecretName: ObjectName(p.Name), DefaultMode: new(int32(0o400))}
	pod.Volumes = append(pod.Volumes,
		corev1.Volume{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
		corev1.Volume{Name: "scenario", VolumeSource: corev1.VolumeSource{Secret: scenario}},
	)
	if p.Length > 0 {
		pod.ActiveDeadlineSeconds = new(int64((p.Length + p.Hold).Seconds()) + 1)
	}
	if p.Needs.Account() {
		pod.ServiceAccountName = ObjectName(p.Name)
	}
	if p.Needs.HostNetwork {
		pod.DNSPolicy = corev1.DNSClusterFirstWithHostNet
	}
	if p.DriverRoot != "" {
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: "driver", VolumeSource: corev1.VolumeSource{
			HostPath: &corev1.HostPathVolumeSource{Path: p.DriverRoot, Type: new(corev1.HostPathDirectory)},
		}})
		soak := &pod.Containers[0]
		soak.VolumeMounts = append(soak.VolumeMounts,
			corev1.VolumeMount{Name: "driver", MountPath: driverDir, ReadOnly: true})
		soak.Args = append(soak.Args, "--driver-root", driverDir)
	}
	if p.RuntimeClass != "" {
		pod.RuntimeClassName = new(p.RuntimeClass)
	}
	return pod
}

func (p *Plan) soakContainer(n Node) corev1.Container {
	runtime := "process"
	if p.Needs.Namespaces {
		runtime = "namespace"
	}
	args := slices.Concat([]string{"run", path.Join(scenarioDir, ScenarioKey), "--out", runDir, "--runtime", runtime},
		p.Args)
	if n.Driver != "" {
		args = append(args, "--driver", n.Driver)
	}
	c := p.container(SoakContainer, args, "250m", "256Mi")
	c.SecurityContext = p.Needs.security()
	c.VolumeMounts = []corev1.VolumeMount{
		{Name: "record", MountPath: recordDir},
		{Name: "tmp", MountPath: "/tmp"},
		{Name: "scenario", MountPath: scenarioDir, ReadOnly: true},
	}
	c.Env = []corev1.EnvVar{
		{
			Name:      "GPUSOAK_NODE",
			ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "spec.nodeName"}},
		},
	}
	switch {
	case n.Request > 0:
		name := corev1.ResourceName(cmp.Or(n.Resource, p.Resource))
		c.Resources.Limits = corev1.ResourceList{
			name: *resource.NewQuantity(int64(n.Request), resource.DecimalSI),
		}
	case p.Needs.GPU && n.Driver == "":
		c.Env = append(c.Env, visibleGPUs("all"))
	default:
		c.Env = append(c.Env, visibleGPUs("void"))
	}
	return c
}

func (p *Plan) recordContainer() corev1.Container {
	c := p.container(RecordContainer, []string{parcel.HoldCommand}, "10m", "32Mi")
	c.SecurityContext = Needs{}.security()
	c.Env = []corev1.EnvVar{visibleGPUs("void")}
	c.VolumeMounts = []corev1.VolumeMount{{Name: "record", MountPath: recordDir, ReadOnly: true}}
	return c
}

// container has requests, so that it is not the first to be evicted, and no
// limits: a leak under test must not be cut short, nor the sampling throttled.
func (p *Plan) container(name string, args []string, cpu, memory string) corev1.Container {
	for i, arg := range args {
		args[i] = strings.ReplaceAll(arg, "$", "$$") // the kubelet would expand $(NAME)
	}
	return corev1.Container{
		Name:            name,
		Image:           p.Image,
		ImagePullPolicy: corev1.PullPolicy(p.PullPolicy),
		Command:         []string{program},
		Args:            args,
		Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{
				corev1.ResourceCPU:    resource.MustParse(cpu),
				corev1.ResourceMemory: resource.MustParse(memory),
			},
		},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
}

// visibleGPUs tells NVIDIA's container runtime which GPUs to give. Images built on
// CUDA's ask for all of them, reserved or not.
func visibleGPUs(which string) corev1.EnvVar {
	return corev1.EnvVar{Name: "NVIDIA_VISIBLE_DEVICES", Value: which}
}
