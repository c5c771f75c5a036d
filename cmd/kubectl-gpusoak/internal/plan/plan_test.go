package plan_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/plan"
)

func TestPlan(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "plan")
}

func planOf(nodes int) *plan.Plan {
	p := &plan.Plan{Version: 1, Name: "upgrade", Namespace: "lab", Parallel: 100, Created: time.Unix(1e9, 5).UTC()}
	for i := range nodes {
		p.Nodes = append(
			p.Nodes,
			plan.Node{
				Name:    fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, i)))[:63] + ".example",
				GPUs:    8,
				Request: 8,
			},
		)
	}
	return p
}

var _ = Describe("a plan", func() {
	DescribeTable("fits a ConfigMap and is read back", func(nodes int) {
		stored, err := planOf(nodes).ConfigMap()
		Expect(err).NotTo(HaveOccurred())
		Expect(stored.Size()).To(BeNumerically("<", corev1.MaxSecretSize))
		Expect(plan.Read(stored)).To(Equal(planOf(nodes)))
	}, Entry(nil, 2), Entry(nil, 10_000))

	DescribeTable("is refused after an edit", func(from, to, cause string) {
		stored, err := planOf(1).ConfigMap()
		Expect(err).NotTo(HaveOccurred())
		stored.Data["plan.json"] = strings.Replace(stored.Data["plan.json"], from, to, 1)
		Expect(plan.Read(stored)).Error().To(MatchError(ContainSubstring(cause)))
	},
		Entry(nil, `"version":1`, `"version":2`, "use a newer one"),
		Entry(nil, `.example`, `/../..`, "cannot name a node"),
		Entry(nil, `"lab"`, `"kube-system"`, "was made for"),
		Entry(nil, `{`, ``, "is not the plan of a run"))

	It("never takes the Jobs of an earlier run of its name for its own", func() {
		first := planOf(1)
		second := planOf(1)
		second.Created = second.Created.Add(time.Millisecond)
		Expect(second.JobName("a")).NotTo(Equal(first.JobName("a")))
		Expect(first.JobName("a.east")).NotTo(Equal(first.JobName("a.west")))
	})

	DescribeTable("gets a legal name from any scenario's", func(scenario string) {
		Expect(plan.CheckName(plan.NewName(scenario))).To(Succeed())
	}, Entry(nil, "My Soak!"), Entry(nil, "試験"), Entry(nil, strings.Repeat("a-", 40)))
})
