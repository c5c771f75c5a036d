package checks_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

var _ = Describe("agent-alive", func() {
	var p *fakeAgent
	BeforeEach(func() { p = watchAlone(catalog.AgentAliveCheck, record.Agent{Scrape: "http://agent"}) })
	answer := func(failure string, span record.Millis) {
		p.page.Error = failure
		p.wait(span)
	}

	It("passes a slow start and a short silence", func() {
		answer("refused", 20*second)
		answer("", 10*second)
		answer("timeout", 5*second)
		answer("", 10*second)
		Expect(p.findingOn(exporter)).To(passWith("all 45 s", "20 scrapes"))
	})

	It("fails an exit, though the agent came back", func() {
		p.wait(minute).event(record.AgentExited, exporter, "exited with 2")
		p.event(record.AgentRestarted, exporter, "is PID 7")
		Expect(p.wait(minute).findingOn(exporter)).To(And(
			failWith("After 60 s, exporter exited with 2"),
			haveDetail("came back 1 time"),
		))
	})

	It("fails an OOM kill, of a child or of the agent", func() {
		p.wait(minute).event(record.AgentOOM, exporter, "")
		Expect(p.findingOn(exporter)).To(failWith("A process in the container"))
		p.event(record.AgentExited, exporter, "got SIGKILL")
		Expect(p.findingOn(exporter)).To(failWith("exporter was OOM-killed"))
	})

	It("fails a long silence", func() {
		answer("", minute)
		answer("timeout", 15*second)
		answer("", minute)
		Expect(p.findingOn(exporter)).To(failWith("stopped answering scrapes 61 s into the run (timeout)"))
	})

	It("fails a page that hangs up to the end, though only two scrapes had the time to fail", func() {
		answer("", minute)
		p.page = nil
		for range 2 {
			p.wait(5 * second).add(record.Row{Scrape: &record.Scrape{Took: 5 * second, Error: "timeout"}})
		}
		Expect(p.wait(4 * second).findingOn(exporter)).To(failWith("stopped answering"))
	})

	It("fails a page that hangs up to the end past one long timeout, but not for that timeout alone", func() {
		answer("", minute)
		p.page = nil
		p.wait(10 * second).add(record.Row{Scrape: &record.Scrape{Took: 10 * second, Error: "timeout"}})
		Expect(p.wait(second).findingOn(exporter)).To(passWith())
		Expect(p.wait(5 * second).findingOn(exporter)).To(failWith("stopped answering"))
	})

	It("fails an agent that a signal has stopped", func() {
		p.root()[record.State] = record.Stopped
		Expect(p.wait(minute).findingOn(exporter)).To(failWith("stopped by a signal"))
	})

	It("is inconclusive with no sample, or a page that never answered", func() {
		Expect(p.findingOn(exporter)).To(beInconclusive("never sampled"))
		answer("refused", minute)
		Expect(p.findingOn(exporter)).To(beInconclusive("http://agent never answered: refused"))
	})

	DescribeTable("is inconclusive with a page that answers, but never with a metric", func(series int) {
		p.page.Series = series
		Expect(p.wait(minute).findingOn(exporter)).To(beInconclusive("never had a metric"))
	}, Entry("one that is empty", 0), Entry("one that does not parse", record.Unknown))

	It("is inconclusive when samples stop half-way", func() {
		p.wait(minute)
		p.endNewest()
		Expect(p.wait(minute).findingOn(exporter)).To(beInconclusive("samples end after 60 s"))
	})
})
