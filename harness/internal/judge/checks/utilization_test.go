package checks_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

var _ = Describe("utilization", func() {
	var r *run
	BeforeEach(func() { r = newRun(catalog.UtilizationCheck).withVantages(record.Inside) })
	share := func() { r.phase(workerOf(64, 50), workerOf(128, 25)) }

	It("passes turns, and the bias of a shared GPU", func() {
		r.phase(threeWorkers()...).withDriver(func(p *record.Poll) {
			if len(p.Samples) == 2 {
				p.Samples[0].SM = 75
				p.Samples[1].SM = 0
			}
		})
		share()
		Expect(r.judge().Findings).To(HaveEach(passWith(
			"within 0.0 points of its duty in 1 turn",
			"added up",
			"idle workers got 0",
		)))
	})

	It("claims nothing of idle workers when there were none", func() {
		Expect(r.phase(workerOf(64, 50)).findingOn(record.Host).Summary).To(HaveSuffix("in 1 turn."))
	})

	DescribeTable("fails", func(driver func(*record.Poll), phrases ...string) {
		Expect(r.withDriver(driver).phase(threeWorkers()...).findingOn(record.Host)).To(failWith(phrases...))
	},
		Entry("zeros", sampleAs(0), "zero utilization", "PID 5001", "busy 30%"),
		Entry("no samples at all", func(p *record.Poll) { p.Samples = nil }, "zero utilization"),
		Entry("a figure far from the duty", sampleAs(60), "of 60%", "busy 30%"),
		Entry("samples out of range", sampleAs(3000), "garbage", "3000% for PID 5001"),
		Entry("a device out of range", func(p *record.Poll) { p.Busy = 250 }, "device a utilization of 250%"),
		Entry("a device that disagrees", func(p *record.Poll) { p.Busy = 90 }, "add up to 30%, and the device 90%"),
		Entry("load given to an idle worker", func(p *record.Poll) {
			if len(p.Samples) > 0 {
				p.Samples[0].PID++
			}
		}, "idle worker with PID 5002 a utilization of 30%"),
	)

	// The device's figure is of its last period alone, while a reply averages all since the poll before.
	Context("polled less often than the driver samples", func() {
		BeforeEach(func() { r.header.Sample = second })

		It("passes a device that was read as a starved worker caught up", func() {
			r.withDriver(func(p *record.Poll) {
				if p.To == 5*second {
					p.Busy = 95
				}
			})
			Expect(r.phase(threeWorkers()...).findingOn(record.Host)).To(passWith())
		})

		DescribeTable("still fails a device that never agrees", func(busy uint32, phrase string) {
			r.withDriver(func(p *record.Poll) { p.Busy = busy }).phase(threeWorkers()...)
			Expect(r.findingOn(record.Host)).To(failWith(phrase))
		},
			Entry(nil, uint32(90), "add up to 30%, and the device 90%"),
			Entry(nil, uint32(0), "add up to 30%, and the device 0%"),
		)
	})

	It("passes a busy period that a late driver gives to several polls of the device", func() {
		r.withDriver(func(p *record.Poll) {
			if p.To > 3*second && p.To <= 4*second {
				p.Busy = 95
				p.Samples = nil
			}
		})
		Expect(r.phase(threeWorkers()...).findingOn(record.Host)).To(passWith())
	})

	Context("after many good turns", func() {
		BeforeEach(func() {
			for range 20 {
				r.phase(threeWorkers()...)
			}
		})

		It("passes one stall, and mentions it", func() {
			r.withDriver(sampleAs(5)).phase(threeWorkers()...)
			Expect(r.findingOn(record.Host)).To(And(passWith(), haveDetail("1 of 21 windows")))
		})

		It("still fails sums that are wrong whenever the GPU is shared", func() {
			r.withDriver(sampleAs(5))
			share()
			Expect(r.findingOn(record.Host)).To(failWith("add up to 10%, and the device 75%"))
		})
	})

	It("is inconclusive beside a busy tenant, but not an idle one", func() {
		other := r.addTenant(record.Tenant{PID: 77}, 900, 0)
		Expect(r.phase(threeWorkers()...).findingOn(record.Host)).To(passWith())
		other.duty = 60
		r.withDriver(sampleAs(45)).phase(threeWorkers()...)
		Expect(r.judge().Findings).To(HaveEach(beInconclusive("another process was using")))
	})

	It("is inconclusive in a nested run on a GPU that something hidden keeps busy", func() {
		r.header.Nested = true
		r.withDriver(func(p *record.Poll) { p.Busy = 90 }).phase(threeWorkers()...)
		Expect(r.findingOn(record.Host)).To(beInconclusive("hidden"))
	})

	It("is inconclusive with no busy worker, or no support", func() {
		Expect(r.phase(workerOf(64, 0)).findingOn(record.Host)).To(beInconclusive("no busy worker"))
		r.withDriver(func(p *record.Poll) { p.Utilization.Error = record.NotSupported })
		Expect(r.phase(threeWorkers()...).findingOn(record.Host)).To(beInconclusive(record.NotSupported))
	})
})
