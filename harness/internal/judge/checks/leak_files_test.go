package checks_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("an exporter that logs 600 bytes at each collection", func() {
	// filesOf watches one for 5 minutes, a sample a second. Its page moves at the collections that show something new.
	filesOf := func(stated, period record.Millis, shows func(collection record.Millis) bool) result.Finding {
		p := watchAlone(catalog.LeakCheck, record.Agent{Scrape: "http://127.0.0.1:9400", Interval: stated})
		p.beforeSample = func() {
			collection := p.now / period
			collected := collection > (p.now-second)/period
			p.page.Page = &record.Page{GPU: record.Families{All: 9}, Moved: collected && shows(collection)}
			log := record.Share{Name: "/var/log/engine.log", Amount: 600 * int64(collection)}
			p.hold(record.Holding{DiskFiles: []record.Share{log}})
		}
		return p.wait(5 * minute).findingOnMetric(result.Files)
	}
	always := func(record.Millis) bool { return true }
	perCollection := HaveField("Notes", ContainElement(MatchRegexp(`engine.log \((59\d|60\d) B for each collection`)))

	It("is timed by its page, and passes", func() {
		Expect(filesOf(0, 5*second, always)).To(And(
			passWith(), perCollection, noteThat("every 5s, as its page shows"),
			noteThat("Its own memory does not grow")))
	})

	It("may write for each scrape, for all that a watch shows", func() {
		Expect(filesOf(0, 5*second, always)).To(noteThat("for each collection, or else 120 B for each scrape)"))
	})

	It("is timed at a period that is no multiple of the sample", func() {
		Expect(filesOf(0, 3300, always)).To(perCollection)
	})

	It("is timed though some collections find nothing new", func() {
		Expect(filesOf(0, 5*second, func(n record.Millis) bool { return n%4 != 0 })).To(perCollection)
	})

	It("is believed by its page, and not by the scenario", func() {
		Expect(filesOf(second, 5*second, always)).To(perCollection)
	})

	It("is taken at the scenario's word when it collects faster than it is scraped", func() {
		Expect(filesOf(100, 100, always)).To(And(perCollection, noteThat("every 100ms, as it was set to")))
	})

	It("gets only a rate where nothing says how often it collects", func() {
		Expect(filesOf(0, 100, always)).To(
			And(noteThat("20.6 MiB/h to /var/log/engine.log"), Not(noteThat("collection"))))
	})
})
