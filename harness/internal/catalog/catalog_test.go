package catalog_test

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
)

func TestCatalog(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "catalog")
}

var _ = Describe("the metrics", func() {
	It("each have a name of their own, a unit, a noun and margins", func() {
		for _, metric := range catalog.Metrics {
			Expect(metric.Name.Describe()).To(Equal(metric))
			Expect(metric.Unit).To(BeElementOf(catalog.Bytes, catalog.Count, catalog.Percent, catalog.Seconds))
			Expect(metric.Noun).NotTo(BeEmpty())
			Expect(metric.Margins.Leak).To(BeNumerically(">", 0))
			Expect(metric.Margins.Stable).To(BeNumerically(">=", metric.Margins.Leak))
		}
	})

	It("take an unknown one for a count", func() {
		Expect(catalog.MetricName("sockets").Describe()).To(And(
			HaveField("Unit", catalog.Count), HaveField("Noun", "sockets")))
	})
})

var _ = Describe("the triggers", func() {
	It("word an unknown one by its name", func() {
		Expect(catalog.Process.Describe().Event).To(Equal("GPU process"))
		Expect(catalog.TriggerName("reload").Describe()).To(And(
			HaveField("Event", "reload"), HaveField("Timed", false)))
	})
})

var _ = Describe("the checks", func() {
	It("are chosen only when all of their evidence is there", func() {
		Expect(catalog.ChecksFor(0)).To(ConsistOf("run-valid"))
		Expect(catalog.ChecksFor(catalog.InsideVantage)).To(ConsistOf("run-valid"))
		Expect(catalog.ChecksFor(catalog.InsideVantage | catalog.ListedWorkers)).
			To(HaveExactElements("pid-listed", "pid-namespace", "run-valid"))
	})

	It("say which need NVML", func() {
		Expect(catalog.NeedsNVML([]string{"leak", "agent-alive", "run-valid"})).To(BeFalse())
		Expect(catalog.NeedsNVML([]string{"leak", "idle-holder"})).To(BeTrue())
	})
})

var _ = Describe("a budget", func() {
	It("is stored under the released keys, and under the name of any other trigger", func() {
		const stored = `{"per_hour":1,"per_process":2,"per_reload":4,"per_scrape":3}`
		var budget catalog.Budget
		Expect(json.Unmarshal([]byte(stored), &budget)).To(Succeed())
		Expect(budget).To(Equal(catalog.Budget{
			PerHour:  1,
			PerEvent: map[catalog.TriggerName]float64{catalog.Process: 2, catalog.Scrape: 3, "reload": 4},
		}))
		Expect(json.Marshal(budget)).To(MatchJSON(stored))
	})

	It("is none when all of its amounts are zero", func() {
		Expect(catalog.Budget{PerEvent: map[catalog.TriggerName]float64{catalog.Scrape: 0}}.IsZero()).To(BeTrue())
		Expect(catalog.Budget{PerEvent: map[catalog.TriggerName]float64{catalog.Scrape: 1}}.IsZero()).To(BeFalse())
	})
})

var _ = DescribeTable("an amount is written to about three digits",
	func(unit catalog.Unit, amount float64, want string) {
		Expect(unit.Format(amount)).To(Equal(want))
	},
	Entry(nil, catalog.Bytes, 1.5*catalog.MiB, "1.5 MiB"),
	Entry(nil, catalog.Bytes, 1023.6, "1 KiB"),
	Entry(nil, catalog.Bytes, -2048.0, "-2 KiB"),
	Entry(nil, catalog.Bytes, 2.0*catalog.PiB, "2048 TiB"),
	Entry(nil, catalog.Count, 2048.4, "2048"),
	Entry(nil, catalog.Count, 0.0123, "0.012"),
	Entry(nil, catalog.Percent, 12.34, "12.3%"),
	Entry(nil, catalog.Seconds, 0.04, "40 ms"),
	Entry(nil, catalog.Seconds, 1.234, "1.23 s"),
)

var _ = DescribeTable("a size's symbol gives its bytes",
	func(symbol string, want int) {
		bytes, known := catalog.SizeOf(symbol)
		Expect(bytes).To(BeEquivalentTo(want))
		Expect(known).To(Equal(want != 0))
	},
	Entry(nil, "B", 1), Entry(nil, "kB", 1000), Entry(nil, "MiB", 1<<20), Entry(nil, "percent", 0),
)
