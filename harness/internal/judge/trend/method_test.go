package trend

import (
	"fmt"
	"os"
	"regexp"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = It("has each rule in the table of docs/method.md, in order and with its verdict", func() {
	page, err := os.ReadFile("../../../../docs/method.md")
	Expect(err).NotTo(HaveOccurred())
	var documented []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\| (\\w+) \\|").FindAllSubmatch(page, -1) {
		documented = append(documented, fmt.Sprintf("%s %s", row[1], row[2]))
	}

	verdicts := map[Verdict]string{Leak: "leak", Stable: "stable", Inconclusive: "inconclusive"}
	var rules []string
	for _, rule := range Rules() {
		verdict := verdicts[rule.Verdict]
		if rule.Defers {
			verdict = "defers"
		}
		rules = append(rules, fmt.Sprintf("%s %s", rule.Name, verdict))
	}
	Expect(documented).To(Equal(rules))
})
