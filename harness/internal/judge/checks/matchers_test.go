package checks_test

import (
	"encoding/json"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/judge/checks"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

func (r *run) input() checks.Input {
	in := checks.Input{Header: r.header, End: r.end, Rows: slices.Values(r.rows)}
	if in.End == nil && !r.killed {
		in.End = &record.End{At: r.now}
	}
	return in
}

// judge also checks what is true of every result: it can be written as JSON, and judging again gives the same.
func (r *run) judge() *result.Result {
	GinkgoHelper()
	in := r.input()
	out := checks.Judge(in)
	first, err := json.Marshal(out)
	Expect(err).NotTo(HaveOccurred())
	Expect(json.Marshal(checks.Judge(in))).To(Equal(first))
	return out
}

// findingOn gives the first finding on a subject.
func (r *run) findingOn(subject string) result.Finding {
	GinkgoHelper()
	findings := r.judge().Findings
	Expect(findings).To(ContainElement(HaveField("Subject", subject)))
	return findings[slices.IndexFunc(findings, func(f result.Finding) bool { return f.Subject == subject })]
}

// findingOnMetric gives the leak finding on a metric of the agent.
func (r *run) findingOnMetric(metric result.Metric) (found result.Finding) {
	GinkgoHelper()
	wanted := And(HaveField("Subject", exporter), HaveField("Metric", metric))
	Expect(r.judge().Findings).To(ContainElement(wanted, &found))
	return found
}

func says(verdict result.Verdict, phrases []string) OmegaMatcher {
	all := []OmegaMatcher{HaveField("Verdict", verdict), HaveField("Summary", HaveSuffix("."))}
	for _, phrase := range phrases {
		all = append(all, HaveField("Summary", ContainSubstring(phrase)))
	}
	// The whole finding is matched first, so that a failure shows its words.
	return SatisfyAll(Satisfy(func(f result.Finding) bool { return f.Verdict == verdict }), SatisfyAll(all...))
}

func passWith(phrases ...string) OmegaMatcher { return says(result.Pass, phrases) }

func failWith(phrases ...string) OmegaMatcher { return says(result.Fail, phrases) }

// beInconclusive also requires advice on what would settle it.
func beInconclusive(phrases ...string) OmegaMatcher {
	return And(says(result.Inconclusive, phrases), HaveField("Next", Not(BeEmpty())))
}

func advise(phrase string) OmegaMatcher { return HaveField("Next", ContainSubstring(phrase)) }

func haveDetail(phrase string) OmegaMatcher {
	return HaveField("Details", ContainElement(ContainSubstring(phrase)))
}
