package checks_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

var _ = Describe("driver-health", func() {
	var r *run
	BeforeEach(func() { r = newRun(catalog.DriverHealthCheck).withVantages(record.Inside).phase(threeWorkers()...) })
	broken := func(p *record.Poll) { p.Memory.Error = "Unknown Error" }
	slowing := func(p *record.Poll) { p.List.Micros = int64(p.To / 10) }

	It("passes a healthy driver, and gives its latency", func() {
		Expect(r.findingOn("driver")).To(passWith("50 polls", "no Xid"))
		Expect(r.judge().Driver.Latency).To(ContainElement(And(
			HaveField("Call", record.ListCall),
			HaveField("MedianSeconds", BeNumerically("~", 30e-6, 1e-6)),
		)))
	})

	DescribeTable("judges an event", func(e record.Event, verdict OmegaMatcher) {
		r.add(record.Row{Event: &e})
		Expect(r.findingOn("driver")).To(verdict)
	},
		Entry("a hang",
			record.Event{Kind: record.NVMLHang, Subject: record.Inside, Text: "no return"},
			failWith("Inside", "10 s into the run", "hung: no return")),
		Entry("a crash",
			record.Event{Kind: record.NVMLCrash, Subject: record.Host, Text: "SIGSEGV"},
			failWith("crashed: SIGSEGV")),
		Entry("a library that stops loading",
			record.Event{Kind: record.NVMLFailed, Subject: record.Inside, Text: "mismatch"},
			failWith("no longer start")),
		Entry("one that never loaded there",
			record.Event{Kind: record.NVMLFailed, Subject: record.Neighbour, Text: "absent"},
			beInconclusive("never started")),
		Entry("a call that is overdue at the end",
			record.Event{Kind: record.NVMLStall, Text: "a call had not returned"},
			beInconclusive("when the run ended")),
		Entry("the driver's Xid", record.Event{Kind: record.Xid, Code: 79, Text: "Xid 79"}, failWith("Xid 79")),
		Entry("a context switch timeout",
			record.Event{Kind: record.Xid, Code: 109, Text: "Xid 109"},
			failWith("Xid 109")),
		Entry("a killed program's Xid",
			record.Event{Kind: record.Xid, Code: 45, Text: "Xid 45"},
			And(passWith(), haveDetail("Xid 45"))),
	)

	It("mentions an error that came once, and fails one that keeps coming", func() {
		r.withDriver(broken).wait(200)
		Expect(r.findingOn("driver")).To(And(passWith(), haveDetail("once or twice with Unknown Error")))
		Expect(r.wait(second).findingOn("driver")).To(And(
			failWith(record.MemoryCall, "Unknown Error"),
			Not(haveDetail("once or twice")),
		))
	})

	It("passes calls that are unsupported, and says when it cannot listen for Xids", func() {
		r.withDriver(func(p *record.Poll) {
			p.Rates.Error = record.NotSupported
			p.Xids = false
		})
		Expect(r.wait(minute).findingOn("driver")).To(passWith("cannot be listened for"))
	})

	It("fails latency that rises steadily", func() {
		r.withDriver(slowing).wait(minute)
		Expect(r.findingOn("driver")).To(failWith("steadily slower", "0.03 ms at first"))
	})

	It("passes latency that steps up once", func() {
		r.wait(minute).withDriver(func(p *record.Poll) { p.List.Micros = 9000 }).wait(minute)
		Expect(r.findingOn("driver")).To(passWith())
	})

	It("passes latency that rises as tenants arrive", func() {
		r.withDriver(slowing)
		for pid := range uint32(20) {
			r.addTenant(record.Tenant{PID: 1 + pid}, 100, 0)
			r.wait(3 * second)
		}
		Expect(r.findingOn("driver")).To(passWith())
	})

	It("is inconclusive when an observer is lost for good, but not after one stall", func() {
		r.silent = record.Inside
		Expect(r.wait(20 * second).findingOn("driver")).To(beInconclusive("inside vantage are missing"))
		r.silent = ""
		Expect(r.wait(10 * minute).findingOn("driver")).To(passWith())
	})
})
