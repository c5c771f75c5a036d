package plan

import (
	"fmt"
	"io"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/gpusoak/gpusoak/scenarios"
)

// ScenarioKey is where a run's Secret has the scenario.
const ScenarioKey = "scenario.yaml"

// Secret holds the scenario, whose variables and addresses may be secrets, and its files. Nodes
// need not watch one that is immutable.
func (p *Plan) Secret(s *scenarios.Scenario, files Files) *corev1.Secret {
	data := map[string][]byte{ScenarioKey: s.YAML()}
	maps.Copy(data, files)
	return &corev1.Secret{
		TypeMeta: metav1.TypeMeta{
			APIVersion: "v1",
			Kind:       "Secret",
		},
		ObjectMeta: p.meta(p.Namespace, ObjectName(p.Name)),
		Immutable:  new(true),
		Data:       data,
	}
}

// Account makes the service account with which a run's pods look for an agent's pod, or log in to its page.
func (p *Plan) Account() *corev1.ServiceAccount {
	return &corev1.ServiceAccount{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"},
		ObjectMeta: p.meta(p.Namespace, ObjectName(p.Name)),
	}
}

// Access lets the account list the pods of a namespace. The role's name includes the run's own
// namespace, since runs from several namespaces may need the same one.
func (p *Plan) Access(namespace string) (*rbacv1.Role, *rbacv1.RoleBinding) {
	name := fmt.Sprintf("gpusoak:%s:%s", p.Namespace, p.Name)
	group := rbacv1.SchemeGroupVersion.String()
	role := &rbacv1.Role{
		TypeMeta: metav1.TypeMeta{APIVersion: group, Kind: "Role"}, ObjectMeta: p.meta(namespace, name),
		Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"list"}}},
	}
	return role, &rbacv1.RoleBinding{
		TypeMeta: metav1.TypeMeta{APIVersion: group, Kind: "RoleBinding"}, ObjectMeta: p.meta(namespace, name),
		RoleRef:  rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: p.Namespace, Name: ObjectName(p.Name)}},
	}
}

// Tested lists the nodes that get a Job.
func (p *Plan) Tested() []Node {
	return slices.DeleteFunc(slices.Clone(p.Nodes), func(n Node) bool { return n.Skip != "" })
}

// WriteYAML writes every object of the run as it stands once the run has begun:
// the first Jobs going, and the others suspended. The files are written as empty.
func (p *Plan) WriteYAML(to io.Writer, s *scenarios.Scenario, files Files) error {
	stored, err := p.ConfigMap()
	if err != nil {
		return err
	}
	stored.Annotations = map[string]string{Submitted: "true"}
	secret := p.Secret(s, nil)
	secret.StringData = map[string]string{}
	for key := range files {
		secret.StringData[key] = ""
	}
	// The scenario is shown as text, unless it has variables.
	if text := string(secret.Data[ScenarioKey]); len(Variables(s)) == 0 {
		secret.Data = nil
		secret.StringData[ScenarioKey] = text
	}
	objects := []runtime.Object{stored, secret}
	if p.Needs.Account() {
		objects = append(objects, p.Account())
	}
	for _, namespace := range p.Needs.ListPods {
		role, binding := p.Access(namespace)
		objects = append(objects, role, binding)
	}
	for i, n := range p.Tested() {
		job := p.Job(n)
		job.Spec.Suspend = new(i >= p.Parallel)
		objects = append(objects, job)
	}
	for _, object := range objects {
		text, err := yaml.Marshal(object)
		if err == nil {
			_, err = fmt.Fprintf(to, "---\n%s", text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
