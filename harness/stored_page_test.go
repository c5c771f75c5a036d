package harness_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("a stored run that does not say what its agents saw", func() {
	It("gives no pass to a program that never had the driver in use", func() {
		Expect(judgeStored("soak-nvml").findings()).To(ContainElement(And(
			HaveField("Name", "leak memory"),
			HaveField("Subject", "subject"),
			HaveField("Verdict", result.Inconclusive),
			HaveField("Summary", ContainSubstring("no sign of having seen the GPU")),
		)))
	})

	DescribeTable("passes a page that stayed whole", func(name string) {
		Expect(judgeStored(name).findings()).To(ContainElement(And(
			HaveField("Check", "agent-page"),
			HaveField("Verdict", result.Pass),
		)))
	}, Entry(nil, "soak-healthy"), Entry(nil, "h200-pytorch-servers"))

	It("leaves a page that hung to agent-alive", func() {
		Expect(judgeStored("watch-hung-page").findings()).To(ContainElement(And(
			HaveField("Check", "agent-page"),
			HaveField("Verdict", result.Inconclusive),
			HaveField("Advisory", true),
		)))
	})
})
