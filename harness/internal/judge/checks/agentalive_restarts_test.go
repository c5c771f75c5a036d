package checks_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

var launchedExit = record.AgentEnd{Exit: &finished, Launched: true}

// exit ends an agent that is one process.
func (p *fakeAgent) exit(end record.AgentEnd) {
	p.endNewest()
	p.add(record.Row{Event: &record.Event{Kind: record.AgentExited, Subject: exporter, Text: "ended", End: &end}})
}

func (p *fakeAgent) comeBack() {
	p.event(record.AgentRestarted, exporter, "was launched again")
	p.fork("exporter --port 8000", 50)
}

var _ = Describe("an agent that allows restarts", func() {
	var p *fakeAgent
	BeforeEach(func() {
		p = watchAlone(catalog.AgentAliveCheck, record.Agent{Scrape: "http://agent", AllowRestarts: true})
		p.header.Checks = append(p.header.Checks, catalog.AgentPageCheck)
	})
	whole := record.Scrape{Series: 40, Page: &record.Page{Families: record.Families{All: 9, Lasting: 9}}}
	empty := record.Scrape{Page: &record.Page{}}
	refused := record.Scrape{Series: record.Unknown, Error: "refused"}
	serve := func(page record.Scrape, span record.Millis) {
		p.page = &page
		p.wait(span)
	}
	restart := func(end record.AgentEnd, away record.Millis) {
		p.exit(end)
		serve(refused, away)
		p.comeBack()
	}
	finding := func(check string) (found result.Finding) {
		GinkgoHelper()
		Expect(p.judge().Findings).To(ContainElement(HaveField("Check", check), &found))
		return found
	}
	alive := func() result.Finding { return finding(catalog.AgentAliveCheck) }
	page := func() result.Finding { return finding(catalog.AgentPageCheck) }

	DescribeTable("is judged by how it ended", func(end record.AgentEnd, want OmegaMatcher) {
		serve(whole, minute)
		restart(end, 2*second)
		serve(whole, minute)
		Expect(alive()).To(want)
	},
		Entry("with 0", launchedExit, passWith("restarted 1 time")),
		Entry("by SIGHUP", record.AgentEnd{Exit: &record.Exit{Code: 129}}, passWith()),
		Entry("in an unknown way", record.AgentEnd{}, And(passWith(), noteThat("does not say how"))),
		Entry("killed by Docker", record.AgentEnd{Exit: &killed, ByEngine: true}, And(passWith(), noteThat("SIGKILL"))),
		Entry("killed on the host", record.AgentEnd{Exit: &killed}, beInconclusive("lack of memory")),
		Entry("killed under gpusoak", record.AgentEnd{Exit: &killed, Launched: true}, failWith()),
		Entry("with its keeper", record.AgentEnd{Launched: true}, failWith()),
		Entry("with an error", record.AgentEnd{Exit: &record.Exit{Code: 1}}, failWith("After 60 s")),
		Entry("by a crash", record.AgentEnd{Exit: &record.Exit{Signal: "SIGSEGV"}, ByEngine: true}, failWith()),
	)

	It("fails an OOM kill that is reported after the end", func() {
		serve(whole, minute)
		restart(record.AgentEnd{Exit: &killed, ByEngine: true}, second)
		p.event(record.AgentOOM, exporter, "")
		serve(whole, minute)
		Expect(alive()).To(failWith("OOM-killed"))
	})

	It("passes a page that is out as it shuts down and starts, and then fills slowly", func() {
		for range 6 {
			serve(whole, 30*second)
			serve(refused, 15*second)
			restart(launchedExit, 3*second)
			serve(refused, 15*second)
			serve(empty, 15*second)
		}
		serve(whole, 30*second)
		Expect(alive()).To(passWith("restarted 6 times"))
		Expect(page()).To(passWith("stayed whole"))
	})

	DescribeTable("is judged by how long it has been gone at the end", func(gone record.Millis, want OmegaMatcher) {
		serve(whole, 10*minute)
		p.exit(record.AgentEnd{})
		serve(refused, gone)
		Expect(alive()).To(want)
	}, Entry(nil, 20*second, And(passWith(), noteThat("not yet back"))), Entry(nil, 40*second, failWith("come back")))

	It("is inconclusive if it was away for most of the run", func() {
		serve(whole, 10*second)
		restart(record.AgentEnd{}, minute)
		serve(whole, 10*second)
		Expect(alive()).To(beInconclusive("took 60 s to come back"))
	})

	DescribeTable("does not pass if it only exits at once", func(good record.Millis, want OmegaMatcher) {
		serve(whole, good)
		for range 8 {
			restart(launchedExit, second)
		}
		Expect(alive()).To(want)
	}, Entry("from the start", record.Millis(0), failWith("never stayed up")),
		Entry("in the end", 10*minute, beInconclusive("the last 7 times")))

	It("fails an outage that no restart explains", func() {
		serve(whole, minute)
		restart(launchedExit, second)
		serve(whole, minute)
		serve(refused, 15*second)
		serve(whole, minute)
		Expect(alive()).To(failWith("stopped answering"))
	})

	It("fails a long hang that a restart ends", func() {
		serve(whole, 10*minute)
		serve(refused, 3*minute)
		restart(launchedExit, second)
		serve(whole, minute)
		Expect(alive()).To(failWith("stopped answering"))
	})

	It("fails a new life that never answers", func() {
		serve(whole, minute)
		restart(launchedExit, second)
		serve(refused, 30*second)
		Expect(alive()).To(failWith("stopped answering"))
		Expect(page()).To(beInconclusive("stopped answering"))
	})

	It("fails a page that stays empty in a new life", func() {
		serve(whole, minute)
		restart(launchedExit, second)
		serve(empty, 30*second)
		Expect(page()).To(failWith("emptied with a restart"))
	})

	DescribeTable("is judged by how its supervisor's workers end", func(exit record.Exit, want result.Verdict) {
		for range 6 {
			p.fork("worker", 100)
			serve(empty, 12*second)
			serve(whole, 20*second)
			p.exitNewest(exit)
			serve(refused, 12*second)
		}
		p.fork("worker", 100)
		serve(whole, 20*second)
		Expect(p.judge().Verdict).To(Equal(want))
		if want == result.Pass {
			Expect(alive()).To(passWith("replaced 6 workers"))
		}
	},
		Entry(nil, finished, result.Pass), Entry(nil, record.Exit{Code: 129}, result.Pass),
		Entry(nil, record.Exit{Code: 1}, result.Fail), Entry(nil, killed, result.Fail),
	)
})
