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

// judge also holds what is true of every result: it is JSON, and judging again gives the same.
func (r *run) judge() *result.Result {
	GinkgoHelper()
	in := checks.Input{Header: r.header, End: r.end, Rows: slices.Values(r.rows)}
	if in.End == nil && !r.killed {
		in.End = &record.End{At: r.now}
	}
	out := checks.Judge(in)
	first, err := json.Marshal(out)
	Expect(err).NotTo(HaveOccurred())
	Expect(json.Marshal(checks.Judge(in))).To(Equal(first))
	return out
}

// about gives the first finding on a subject.
func (r *run) about(subject string) result.Finding {
	GinkgoHelper()
	findings := r.judge().Findings
	Expect(findings).To(ContainElement(HaveField("Subject", subject)))
	return findings[slices.IndexFunc(findings, func(f result.Finding) bool { return f.Subject == subject })]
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

// beUnsettled also wants to be told what would settle it.
func beUnsettled(phrases ...string) OmegaMatcher {
	return And(says(result.Inconclusive, phrases), HaveField("Next", Not(BeEmpty())))
}

func advise(phrase string) OmegaMatcher { return HaveField("Next", ContainSubstring(phrase)) }

func detail(phrase string) OmegaMatcher {
	return HaveField("Details", ContainElement(ContainSubstring(phrase)))
}
