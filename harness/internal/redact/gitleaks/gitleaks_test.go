package gitleaks

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestGitleaks(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Gitleaks")
}

var _ = It("can use every rule of the file", func() {
	Expect(len(rules())).To(BeNumerically(">", 200))
	for _, r := range rules() {
		Expect(r.pattern().String()).NotTo(BeEmpty(), r.ID)
		Expect(r.Keywords).NotTo(BeEmpty(), r.ID)
		for _, keyword := range r.Keywords {
			Expect(keyword).To(And(Equal(strings.ToLower(keyword)), MatchRegexp(`^.+$`)), r.ID)
		}
		for _, list := range r.Allowlists {
			Expect(list.patterns()).To(HaveLen(len(list.Regexes)), r.ID)
			Expect(list.RegexTarget).To(BeElementOf("", "line", "match"), r.ID)
		}
	}
})
