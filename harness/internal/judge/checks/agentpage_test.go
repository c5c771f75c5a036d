package checks_test

import (
	"fmt"
	"math/rand/v2"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("agent-page", func() {
	var e *fakeExporter
	BeforeEach(func() { e = newExporter(newRun(catalog.AgentPageCheck), 200, fullPage) })

	It("comes with agent-alive, for agents that have a page", func() {
		checksOf := func(described record.Agent) (names []string) {
			for _, f := range watchAlone(catalog.AgentAliveCheck, described).wait(minute).judge().Findings {
				names = append(names, f.Check)
			}
			return names
		}
		Expect(checksOf(record.Agent{Scrape: "http://agent"})).To(ContainElement(catalog.AgentPageCheck))
		Expect(checksOf(record.Agent{})).NotTo(ContainElement(catalog.AgentPageCheck))
	})

	DescribeTable("fails a page that breaks", func(before, after func(*fakeExporter) string, phrase string) {
		e.serve(before)
		e.wait(10 * second)
		e.serve(after)
		Expect(e.wait(15 * second).findingOn(exporter)).To(failWith(phrase + " 10 s into the run"))
	},
		Entry("to nothing", fixedPage("field{id=\"1\"} 1\nfield{id=\"2\"} 1"), fixedPage(""), "emptied"),
		Entry("from its own metrics to nothing", fixedPage("up 1"), fixedPage("# HELP up\n"), "emptied"),
		Entry("to its own metrics", fixedPage("temperature 40\nup 1"), ownPage, "emptied"),
		Entry("to all but its GPU metrics", func(e *fakeExporter) string { return devicePage(e) + "load 1\nfans 2\n" },
			fixedPage("go_goroutines 4\nload 1\nfans 2\n"), "lost its GPU metrics"),
		Entry("to HTML", devicePage, fixedPage("<html><body>Sign in</body></html>"), "stopped being Prometheus text"),
	)

	It("fails a page that is empty at every other scrape from the start", func() {
		for range 50 {
			e.serve(devicePage)
			e.wait(200)
			e.serve(fixedPage(""))
			e.wait(200)
		}
		Expect(e.findingOn(exporter)).To(failWith("flaps"))
	})

	It("fails a page that breaks just before the end", func() {
		e.wait(minute)
		e.serve(fixedPage(""))
		Expect(e.wait(4 * second).findingOn(exporter)).To(failWith("emptied"))
	})

	DescribeTable(
		"fails a page that flaps",
		func(good, bad record.Millis, spoil func(), phrase string) {
			for range 20 {
				e.failure = ""
				e.serve(devicePage)
				e.wait(good)
				spoil()
				e.wait(bad)
			}
			Expect(e.findingOn(exporter)).To(failWith("flaps", phrase))
		},
		Entry(
			"with two errors in three",
			record.Millis(200),
			record.Millis(400),
			func() { e.failure = "500" },
			"(500)",
		),
		Entry("with one blank in ten", record.Millis(1800), record.Millis(200),
			func() { e.serve(ownPage) }, "GPU metrics"),
	)

	It("passes a slow start, and a few failed scrapes", func() {
		e.failure = "refused"
		e.wait(20 * second)
		e.failure = ""
		for _, text := range []func(*fakeExporter) string{fixedPage(""), ownPage, devicePage, devicePage} {
			e.serve(text)
			e.wait(15 * second)
		}
		for range 2 {
			e.failure = "timeout"
			e.wait(200)
			e.failure = ""
			e.wait(second)
		}
		Expect(e.findingOn(exporter)).To(passWith("apart from 2"))
	})

	It("lets an agent that is restarted start slowly again", func() {
		e.wait(minute).event(record.AgentRestarted, exporter, "")
		e.serve(ownPage)
		e.wait(30 * second)
		e.serve(devicePage)
		Expect(e.wait(minute).findingOn(exporter)).To(passWith())
	})

	It("passes a page that never changes on an idle node", func() {
		e.serve(devicePage)
		Expect(e.wait(5 * minute).findingOn(exporter)).To(passWith("stayed whole over 1500 scrapes."))
	})

	DescribeTable("passes under load", func(text func(*fakeExporter) string, ending string) {
		e.serve(text)
		Expect(e.soak(twoMinutes).wait(30 * second).findingOn(exporter)).To(passWith(ending))
	},
		Entry("a device's page", devicePage, "followed the load."),
		Entry("a page that is empty when the processes have ended", processPage, "followed the load."),
		Entry("a page whose series name the pod that has the GPU", func(e *fakeExporter) string {
			return fmt.Sprintf("DCGM_FI_DEV_FB_USED{gpu=\"0\",pod=\"%.*s\"} %d", e.onGPU, "job", e.onGPU)
		}, "followed the load."),
		Entry("a page that is not about the GPU, and settles", func(e *fakeExporter) string {
			return fmt.Sprintf("queue_length %d", max(0, 40-e.now/second))
		}, "scrapes."),
	)

	DescribeTable("fails a page that freezes, though its own metrics move", func(text func(*fakeExporter) string) {
		e.serve(func(e *fakeExporter) string { return text(e) + fmt.Sprintf("\nticks %d\n", e.now) })
		e.beforeSample = func() {
			if e.now > 35*second {
				e.nextPoll = 60 * minute
			}
			e.step()
		}
		Expect(e.soak(twoMinutes).findingOn(exporter)).To(failWith("froze", "had followed the load"))
	},
		Entry("a device's", devicePage),
		Entry("one with processes", fullPage),
		Entry("one whose host metrics move too", func(e *fakeExporter) string {
			return fullPage(e) + fmt.Sprintf("host_cpu_percent %d\ngpu_ticks %d\n", e.now%11, e.now)
		}),
		Entry("one that names no GPU", func(e *fakeExporter) string {
			return fmt.Sprintf("used %d\nfree %d", e.onGPU, 99-e.onGPU)
		}),
	)

	It("never takes a slow exporter for a frozen one", func() {
		random := rand.New(rand.NewPCG(1, 2))
		for range 24 {
			r := newRun(catalog.AgentPageCheck)
			r.header.Sample = second
			r.header.Vantages = nil
			plan := twoMinutes
			plan.quiet = record.Millis(2+random.IntN(40)) * second
			plan.churn = record.Millis(4+random.IntN(46)) * second
			period := []record.Millis{5, 15, 30, 60}[random.IntN(4)] * second
			newExporter(r, period, devicePage).nextPoll = record.Millis(random.Int64N(int64(period)))
			Expect(r.soak(plan).findingOn(exporter)).To(passWith(), "%+v, polled every %d ms", plan, period)
		}
	})

	It("is inconclusive on a page that never had a metric, or stopped answering", func() {
		e.serve(fixedPage("<html>"))
		Expect(e.wait(minute).findingOn(exporter)).To(And(beInconclusive("never had"), HaveField("Advisory", false)))
		e.serve(devicePage)
		e.wait(minute)
		e.failure = "timeout"
		Expect(e.wait(minute).findingOn(exporter)).To(beInconclusive("stopped answering"))
	})

	DescribeTable("judges an older record by its counts of series", func(series int, verdict result.Verdict) {
		p := watchAlone(catalog.AgentPageCheck, record.Agent{Scrape: "http://agent"})
		p.wait(minute)
		p.page.Series = series
		if series == record.Unknown {
			p.event(record.ReadFailed, exporter, "its metrics could not be read: the page is not Prometheus text")
		}
		Expect(p.wait(minute).findingOn(exporter)).To(HaveField("Verdict", verdict))
	}, Entry(nil, 0, result.Fail), Entry(nil, record.Unknown, result.Fail), Entry(nil, 3, result.Pass))
})
