package compare_test

import (
	"cmp"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	s "github.com/gpusoak/gpusoak/harness/internal/across/sample"
	"github.com/gpusoak/gpusoak/harness/result"
)

// changed is the site that leaks 2 MiB an hour in collect, after a change.
func changed(change func(*result.Site)) result.Site {
	site := s.Site("collect", 2)
	change(&site)
	return site
}

func leakInCollect() *result.Result { return s.Traced(s.Site("collect", 2)) }

func untraced(f result.Finding) *result.Result { return s.Run(f, s.Check("agent-alive", "a", pass)) }

func perProcess(site *result.Site) { site.Trigger.Name = "process" }

func tenMinutes(r *result.Result) { r.Run.Seconds = 600 }

// fullList has as many sites as a finding lists, of which the last has this name.
func fullList(last string) *result.Result {
	var sites []result.Site
	for i := range 19 {
		sites = append(sites, s.Site(fmt.Sprint("f", i), 2))
	}
	return s.Traced(append(sites, s.Site(last, 1))...)
}

func siteDirections(c *result.Comparison) []string {
	var all []string
	for _, p := range c.Sites {
		site := cmp.Or(p.New, p.Old)
		all = append(all, string(p.Direction)+" "+site.Function)
	}
	return all
}

var _ = DescribeTable("A comparison of heaps fails", expectVerdict(fail),
	Entry("for a new site, though the totals are alike",
		leakInCollect(), s.Traced(s.Site("label", 2)), "failing leak", "worse leak-site"),
	Entry("for the same function in another file", leakInCollect(),
		s.Traced(changed(func(site *result.Site) { site.File = "/src/b.c" })), "failing leak", "worse leak-site"),
	Entry("for the same function in another heap", leakInCollect(),
		s.Traced(changed(func(site *result.Site) { site.Heap = "mmap" })), "failing leak", "worse leak-site"),
	Entry("for a site that sped up while another slowed",
		s.Traced(s.Site("collect", 9), s.Site("label", 1)), s.Traced(s.Site("collect", 7), s.Site("label", 3)),
		"failing leak", "worse leak-rate"),
	Entry("once for a heap that passed", s.Traced(), leakInCollect(), "worse leak"),
	Entry("for a leak that is faster in the agent's own hours",
		leakInCollect(), s.SpedUp(s.Traced(s.Site("collect", 4)), 60), "failing leak", "worse leak-rate"),
)

var _ = DescribeTable("A comparison of heaps or speeds passes", expectVerdict(pass),
	Entry("for a site whose line and directory moved", leakInCollect(), s.Traced(changed(func(site *result.Site) {
		site.File = "/build/2/a.c"
		site.Line = 99
	})), "failing leak"),
	Entry("for one leak that is now two stacks",
		leakInCollect(), s.Traced(s.Site("collect", 1), s.Site("collect", 1)), "failing leak"),
	Entry("for a site that the old list had no room for", fullList("one"), fullList("other"), "failing leak"),
	Entry("for a leak that is gone", leakInCollect(), s.Traced(), "better leak"),
	Entry("for the same leak at another speed", leakInCollect(), s.SpedUp(leakInCollect(), 60), "failing leak"),
	Entry("for the same cost of a process, which speed spreads over more hours",
		s.Run(s.PerProcess(s.Leaking("a", 60, 1), 4096)),
		s.SpedUp(s.Run(s.PerProcess(s.Leaking("a", 1, 0.02), 4096)), 60), "failing leak"),
	Entry("for a leak with no trigger, which speed may have spread",
		runWith(s.Leaking("a", 60, 1)), s.With(s.SpedUp(runWith(s.Leaking("a", 1, 0.02)), 60), func(r *result.Result) {
			r.Counts.Processes = 0
		}), "failing leak"),
	Entry("without calling a pass better for the hours that its bound is in",
		s.Run(hourly()), s.SpedUp(s.Run(rulingOut(0.5)), 60), "noted leak"),
	Entry("without calling a level better for fewer hours",
		s.SpedUp(s.Run(s.Steady("a", 400)), 60), s.Run(s.Steady("a", 200)), "noted memory-level"),
)

var _ = DescribeTable("A comparison of a traced run with an untraced one is inconclusive", expectVerdict(inconclusive),
	Entry("when the new one is traced", untraced(hourly()), s.Traced(), "unsettled leak"),
	Entry("when the old one is", leakInCollect(), untraced(rulingOut(0.1)), "unsettled leak"),
)

var _ = DescribeTable("A fix of a heap is shown", expectFix(pass),
	Entry("by a pass with as many polls", leakInCollect(), s.Traced(), "fixed leak"),
	Entry("by a sped-up pass, for a leak that polls drive", leakInCollect(), s.SpedUp(s.Traced(), 60), "fixed leak"),
	Entry("for a leak that processes drive", s.Traced(changed(perProcess)), s.Traced(), "fixed leak"),
)

var _ = DescribeTable("A fix of a heap or at another speed is not shown", expectFix(inconclusive),
	Entry("by an untraced run", leakInCollect(), untraced(rulingOut(0.1)), "not-shown leak"),
	Entry("by a traced run, for memory", untraced(hourly()), s.Traced(), "not-shown leak"),
	Entry("by a run that did not trace that heap",
		s.Traced(changed(func(site *result.Site) { site.Heap = "python" })), s.Traced(), "not-shown leak"),
	Entry("by a run with no polls", leakInCollect(),
		s.With(s.Traced(), func(r *result.Result) { r.Agents[0].Trace.Polls = 0 }), "not-shown leak"),
	Entry("by a wider budget", leakInCollect(),
		s.Traced(changed(func(site *result.Site) { site.Verdict = pass })), "not-shown leak"),
	Entry("by a bound that is over the slower site",
		s.Traced(s.Site("collect", 2), s.Site("label", 0.05)), s.Traced(), "not-shown leak"),
	Entry("by a bound that only speed made small",
		s.Traced(changed(perProcess)), s.SpedUp(s.Traced(), 60), "not-shown leak"),
	Entry("by as long a run that was not sped up, for a crash",
		s.SpedUp(s.Run(s.Steady("a", 200), s.Check("agent-alive", "a", fail)), 60),
		untraced(s.Steady("a", 200)), "not-shown agent-alive"),
	Entry("by a short run that was sped up, for a crash",
		s.Run(s.Steady("a", 200), s.Check("agent-alive", "a", fail)),
		s.SpedUp(s.With(untraced(s.Steady("a", 200)), tenMinutes), 60), "not-shown agent-alive"),
)

var _ = Describe("A comparison of heaps", func() {
	It("is not fixed, and worse, when one leak took the place of another", func() {
		c := fixed(leakInCollect(), s.Traced(s.Site("label", 2)), nil)
		Expect(s.Notable(c.Findings)).To(ConsistOf("not-fixed leak", "worse leak-site"))
	})

	It("sets the sites side by side, and changes neither run", func() {
		before := s.Traced(s.Site("collect", 2), s.Site("kept", 1), s.Site("kept", 1))
		before.Findings[0].Caches = []result.Site{{Function: "libfoo.so+0x1a2b", Heap: "malloc", Bytes: 5}}
		after := s.Traced(s.Site("kept", 2), s.Site("label", 2))
		after.Findings[0].Caches = before.Findings[0].Caches
		c := compared(before, after)
		Expect(siteDirections(c)).To(
			Equal([]string{"worse label", "failing kept", "better collect", "same libfoo.so+0x1a2b"}))
		Expect(c.Sites[1].Old.PerHour.Value).To(Equal(2.0 * s.MiB))
		Expect(before.Findings[0].Sites[1]).To(Equal(s.Site("kept", 1)))
	})

	It("calls no site better when the new agent could not be traced", func() {
		after := s.Traced()
		after.Findings[0].Verdict = inconclusive
		after.Agents[0].Trace.Ways = nil
		c := compared(leakInCollect(), after)
		Expect(siteDirections(c)).To(Equal([]string{"noted collect"}))
		Expect(c.Differences).To(ConsistOf(result.Difference{Fact: "a tracing", Old: "native", New: "failed"}))
	})

	It("says that tracing and speed differ", func() {
		c := compared(untraced(hourly()), s.SpedUp(s.Traced(), 60))
		Expect(c.Differences).To(ConsistOf(
			result.Difference{Fact: "a tracing", Old: "off", New: "native"},
			result.Difference{Fact: "a speed", Old: "1×", New: "60× (60× asked)"}))
		Expect(c.Findings).To(ContainElement(HaveField("Next", "Trace the agent in both runs, or in neither.")))
	})
})
