package compare_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/across/compare"
	s "github.com/gpusoak/gpusoak/harness/internal/across/sample"
	"github.com/gpusoak/gpusoak/harness/result"
)

func agents(names ...string) *result.Result {
	var findings []result.Finding
	for _, name := range names {
		findings = append(findings, s.Steady(name, 100))
	}
	return s.Run(findings...)
}

func commands(r *result.Result, lines ...string) *result.Result {
	for i, line := range lines {
		r.Agents[i].Command = line
	}
	return r
}

func analysis(file string, names ...string) *result.Result {
	r := &result.Result{Complete: true}
	for _, name := range names {
		f := s.Steady(name, 100)
		f.Source = file
		r.Findings = append(r.Findings, f)
	}
	return r
}

var _ = DescribeTable("Findings are matched", func(before, after *result.Result, want ...string) {
	name := func(f *result.Finding) string {
		if f == nil {
			return ""
		}
		return f.Subject
	}
	var got []string
	for _, p := range compare.Match(before, after) {
		pair := name(p.Old) + ">" + name(p.New)
		if pair != "run>run" {
			got = append(got, pair)
		}
	}
	Expect(got).To(Equal(want))
},
	Entry("by name, in any order", agents("a", "b"), agents("b", "a"), "b>b", "a>a"),
	Entry("for lone agents of any name", agents("v1"), agents("v2"), "v1>v2"),
	Entry("never across names when there are several agents", agents("a", "b"), agents("a", "c"), "a>a", ">c", "b>"),
	Entry("across PIDs",
		agents("w (PID 1)", "w (PID 2)"),
		agents("w (PID 8)", "w (PID 9)"),
		"w (PID 1)>w (PID 8)", "w (PID 2)>w (PID 9)"),
	Entry("by PID before order",
		agents("w (PID 1)", "w (PID 2)"),
		agents("w (PID 2)", "w (PID 9)"),
		"w (PID 2)>w (PID 2)", "w (PID 1)>w (PID 9)"),
	Entry("by command before order",
		commands(agents("w (PID 1)", "w (PID 2)"), "x", "y"), commands(agents("w"), "y"), "w (PID 2)>w", "w (PID 1)>"),
	Entry("for a vantage that an agent is named after",
		s.Run(s.Steady("a", 1), s.Listed(pass)), s.Run(s.Steady("host", 1), s.Listed(pass)), "a>host", "host>host"),
	Entry("across the files of analyses", analysis("jan.txt", "a", "b"), analysis("feb.txt", "b", "a"), "b>b", "a>a"),
	Entry("for the lone subjects of analyses",
		analysis("jan.txt", "pod-x1"), analysis("feb.txt", "pod-z9"), "pod-x1>pod-z9"),
)
