// Package plan says what a run on a cluster consists of, and turns that into
// Kubernetes objects. It contacts no cluster.
package plan

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RunLabel is on every object of a run, with its name.
const RunLabel = "gpusoak/run"

// Submitted is the annotation of a plan whose objects have all been created. A
// Job that is missing after that was deleted, and is not made again.
const Submitted = "gpusoak/submitted"

const (
	version = 1
	planKey = "plan.json"
	// longestPlain is half of what a ConfigMap holds. A longer plan is compressed.
	longestPlain = 512 << 10
)

// Plan is all that is needed to carry a run on, from any machine. It is kept in
// the cluster, and holds no secret.
type Plan struct {
	Version   int           `json:"version"`
	Name      string        `json:"name"`
	Namespace string        `json:"namespace"`
	Created   time.Time     `json:"created"` // also tells it from an earlier run of its name
	Scenario  string        `json:"scenario"`
	Length    time.Duration `json:"length"` // of one node's soak; zero when a job decides it
	Parallel  int           `json:"parallel"`
	Hold      time.Duration `json:"hold"` // how long a pod keeps its record after that length

	Image        string   `json:"image"`
	PullPolicy   string   `json:"pull_policy"`
	PullSecrets  []string `json:"pull_secrets,omitempty"`
	RuntimeClass string   `json:"runtime_class,omitempty"`
	DriverRoot   string   `json:"driver_root,omitempty"`  // a directory of the node
	KeepOnNode   string   `json:"keep_on_node,omitempty"` // a directory of the node, for records
	Resource     string   `json:"resource"`               // as which nodes offer GPUs
	Args         []string `json:"args"`                   // of gpusoak run, on every node
	Needs        Needs    `json:"needs"`

	Nodes []Node `json:"nodes"`
}

// Node is a node that is to be tested.
type Node struct {
	Name     string `json:"name"`
	Driver   string `json:"driver,omitempty"`   // as for gpusoak run; empty is the node's own
	GPUs     int    `json:"gpus,omitempty"`     // that it has; zero is unknown
	Request  int    `json:"request,omitempty"`  // how many its pod reserves
	Resource string `json:"resource,omitempty"` // as which it offers them, if not the plan's
	Skip     string `json:"skip,omitempty"`     // why it gets no Job
}

// ObjectName is that of a run's ConfigMap, Secret and service account.
func ObjectName(run string) string { return "gpusoak-" + run }

// Selector picks the objects of a run.
func Selector(run string) string { return RunLabel + "=" + run }

// JobName is short enough for a label's value, and differs between runs that share a name.
func (p *Plan) JobName(node string) string {
	const longest, digits = 63, 10
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %s", p.Created.UnixNano(), node))
	host, _, _ := strings.Cut(node, ".")
	host = strings.ReplaceAll(host, " ", "-")
	name := ObjectName(p.Name) + "-" + host
	return fmt.Sprintf("%s-%x", strings.TrimRight(name[:min(len(name), longest-digits-1)], "-"), sum[:digits/2])
}

func (p *Plan) labels() map[string]string {
	return map[string]string{RunLabel: p.Name, "app.kubernetes.io/managed-by": "kubectl-gpusoak"}
}

func (p *Plan) meta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: p.labels()}
}

// ConfigMap stores the plan.
func (p *Plan) ConfigMap() (*corev1.ConfigMap, error) {
	stored := *p
	stored.Version = version
	data, err := json.Marshal(stored)
	if err != nil {
		return nil, err
	}
	m := &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: p.meta(p.Namespace, ObjectName(p.Name)),
		Immutable:  new(true),
	}
	if len(data) <= longestPlain {
		m.Data = map[string]string{planKey: string(data)}
		return m, nil
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err = packer.Write(data)
	err = errors.Join(err, packer.Close())
	m.BinaryData = map[string][]byte{planKey + ".gz": packed.Bytes()}
	return m, err
}

// Read gives the plan that a ConfigMap stores.
func Read(m *corev1.ConfigMap) (*Plan, error) {
	const largest = 64 << 20
	var text io.Reader = strings.NewReader(m.Data[planKey])
	var err error
	if packed, ok := m.BinaryData[planKey+".gz"]; ok {
		text, err = gzip.NewReader(bytes.NewReader(packed))
	}
	var p Plan
	if err == nil {
		err = json.NewDecoder(io.LimitReader(text, largest)).Decode(&p)
	}
	if p.Version > version {
		return nil, fmt.Errorf("ConfigMap %s has a run in format %d and this plugin reads up to %d: use a newer one",
			m.Name, p.Version, version)
	}
	if err == nil {
		err = p.validate(m)
	}
	if err != nil {
		return nil, fmt.Errorf("ConfigMap %s is not the plan of a run: %w", m.Name, err)
	}
	return &p, nil
}

// validate checks the names that become paths, on this machine and on the server.
func (p *Plan) validate(m *corev1.ConfigMap) error {
	if ObjectName(p.Name) != m.Name || p.Namespace != m.Namespace {
		return fmt.Errorf("it was made for run %q in namespace %q", p.Name, p.Namespace)
	}
	if p.Parallel < 1 || len(p.Nodes) == 0 {
		return errors.New("it has no node to run on")
	}
	var all error
	for _, n := range p.Nodes {
		all = errors.Join(all, CheckNode(n.Name))
	}
	for _, namespace := range p.Needs.ListPods {
		all = errors.Join(all, CheckNamespace(namespace))
	}
	return all
}
