package main_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

// judged is a result, with ways to look up its findings.
type judged struct{ result.Result }

func decode(data []byte) judged {
	GinkgoHelper()
	var r judged
	Expect(json.Unmarshal(data, &r.Result)).To(Succeed())
	return r
}

// report has gpusoak judge a run or a bundle.
func report(path string, args ...string) judged {
	GinkgoHelper()
	return invoke(append([]string{"report", path, "--format", "json"}, args...)...).printed()
}

// GomegaString keeps the message of a failed assertion short enough to read.
func (r judged) GomegaString() string {
	text := fmt.Sprintf("%s, complete %t, %+v", r.Verdict, r.Complete, r.Counts)
	for _, f := range r.Findings {
		text += fmt.Sprintf("\n%s %s: %s", f.Verdict, nameOf(f), textOf(f))
	}
	for _, event := range r.Events {
		text += fmt.Sprintf("\n%+v", event)
	}
	return text
}

// nameOf is a finding's check, and for a leak its metric too: "agent-alive" or "leak fds".
func nameOf(f result.Finding) string { return strings.TrimSpace(f.Check + " " + string(f.Metric)) }

// textOf is all that a finding says.
func textOf(f result.Finding) string {
	return f.Summary + " " + strings.Join(f.Details, " ") + " " + f.Next
}

// failures gives the names of the findings that failed, each once.
func (r judged) failures() []string { return r.failed(nameOf) }

// failedChecks is failures without the metrics. One planted leak may show in several of them.
func (r judged) failedChecks() []string {
	return r.failed(func(f result.Finding) string { return f.Check })
}

func (r judged) failed(name func(result.Finding) string) []string {
	var names []string
	for _, f := range r.Findings {
		if f.Verdict == result.Fail {
			names = append(names, name(f))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// finding is the first finding of that name that failed, or else the first of that name.
func (r judged) finding(name string) result.Finding {
	GinkgoHelper()
	var found []result.Finding
	Expect(r.Findings).To(ContainElement(WithTransform(nameOf, Equal(name)), &found))
	failed := slices.IndexFunc(found, func(f result.Finding) bool { return f.Verdict == result.Fail })
	return found[max(failed, 0)]
}

// haveFinding matches a result with such a finding, whose text matches the pattern.
func haveFinding(verdict result.Verdict, name, pattern string) OmegaMatcher {
	return Satisfy(func(r judged) bool {
		return slices.ContainsFunc(r.Findings, func(f result.Finding) bool {
			return f.Verdict == verdict && nameOf(f) == name && regexp.MustCompile(pattern).MatchString(textOf(f))
		})
	})
}

// haveEvent matches a result with an event of that kind, whose text matches the pattern.
func haveEvent(kind, pattern string) OmegaMatcher {
	return HaveField("Events", ContainElement(And(HaveField("Kind", kind), HaveField("Text", MatchRegexp(pattern)))))
}
