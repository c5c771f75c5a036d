package harness_test

import (
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/result"
)

// The stored_*_test.go files say what the right answer is for each record in
// testdata/runs, whose cause is known because it was planted. The golden files
// only show that an answer has changed.

// storedResult is the result of a record in testdata/runs.
type storedResult struct{ *result.Result }

func judgeStored(name string) storedResult {
	GinkgoHelper()
	return judgeStoredWith(name, harness.JudgeOptions{})
}

func judgeStoredWith(name string, options harness.JudgeOptions) storedResult {
	GinkgoHelper()
	r, err := harness.Judge("testdata/runs/"+name, options)
	Expect(err).NotTo(HaveOccurred())
	return storedResult{r}
}

// storedFinding is a finding with a short name, such as "agent-alive" or "leak fds".
type storedFinding struct {
	result.Finding
	Name string
	Text string // the summary, the details and the advice
}

func (r storedResult) findings() []storedFinding {
	var findings []storedFinding
	for _, f := range r.Findings {
		findings = append(findings, storedFinding{
			Finding: f,
			Name:    strings.TrimSpace(f.Check + " " + string(f.Metric)),
			Text:    strings.Join(slices.Concat([]string{f.Summary}, f.Details, []string{f.Next}), " "),
		})
	}
	return findings
}

// failures gives the names of the findings that failed, each once.
func (r storedResult) failures() []string {
	var names []string
	for _, f := range r.findings() {
		if f.Verdict == result.Fail && !slices.Contains(names, f.Name) {
			names = append(names, f.Name)
		}
	}
	return names
}

// finding is the first finding with that name and verdict. There must be one.
func (r storedResult) finding(name string, verdict result.Verdict) storedFinding {
	GinkgoHelper()
	var found []storedFinding
	Expect(r.findings()).To(ContainElement(And(HaveField("Name", name), HaveField("Verdict", verdict)), &found))
	return found[0]
}

// expectFailures asserts that the run fails, for these findings and no others.
func (r storedResult) expectFailures(names ...string) {
	GinkgoHelper()
	Expect(r.failures()).To(ConsistOf(names))
	Expect(r.Verdict).To(Equal(result.Fail))
}

// expectPass asserts that the run passes, and so does each of its findings.
func (r storedResult) expectPass() {
	GinkgoHelper()
	Expect(r.Findings).To(HaveEach(HaveField("Verdict", result.Pass)))
	Expect(r.Verdict).To(Equal(result.Pass))
}

// expectInconclusive asserts that the run is inconclusive, and that the named finding gives the reason.
func (r storedResult) expectInconclusive(name, reason string) {
	GinkgoHelper()
	Expect(r.failures()).To(BeEmpty())
	Expect(r.Verdict).To(Equal(result.Inconclusive))
	Expect(r.finding(name, result.Inconclusive).Text).To(ContainSubstring(reason))
}
