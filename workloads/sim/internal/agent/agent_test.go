package agent

import (
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestAgent(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Simulated agent")
}

var _ = Describe("a size", func() {
	DescribeTable("is read", func(bytes float64, texts ...string) {
		for _, text := range texts {
			Expect(parseSize(text)).To(Equal(bytes), text)
		}
	},
		Entry("in bytes", 512.0, "512", "512B", "512 b"),
		Entry("in KiB", 2048.0, "2K", "2Ki", "2KiB", "2kib"),
		Entry("in MiB", 1.5*(1<<20), "1.5m", "1.5Mi", "1.5MiB"),
		Entry("in GiB, up to 64", 64.0*(1<<30), "64G", "64gi", "64GiB"),
		Entry("in decimal units", 3e9, "3000000kB", "3000MB", "3gb", "3e9"),
	)

	DescribeTable("is refused", func(text string) {
		Expect(parseSize(text)).Error().To(MatchError(HavePrefix("bad size")))
	},
		Entry(nil, ""),
		Entry(nil, "MiB"),
		Entry(nil, "1i"),
		Entry(nil, "1iB"),
		Entry(nil, "65GiB"),
		Entry(nil, "0.001TiB"),
		Entry(nil, "0TB"),
		Entry(nil, "-1"),
		Entry(nil, "NaN B"),
	)
})

var _ = Describe("the count of triggers", func() {
	var m *monitor
	BeforeEach(func() { m = &monitor{counts: triggerCounts{}} })

	It("has busy seconds by the load since the last poll", func() {
		m.countReading(reading{load: 0}, time.Minute)
		m.countReading(reading{load: 0.5}, 500*time.Millisecond)
		m.countReading(reading{load: 2}, time.Second)
		Expect(m.counts[perBusySecond]).To(Equal(2.25))
	})

	It("has a process once, however many polls and GPUs show it, and again if it comes back", func() {
		onTwoGPUs := reading{processes: []gpuProcess{{pid: 7, gpu: 0}, {pid: 7, gpu: 1}}}
		m.countReading(onTwoGPUs, time.Second)
		m.countReading(onTwoGPUs, time.Second)
		Expect(m.counts[perProcess]).To(Equal(1.0))

		m.countReading(reading{}, time.Second)
		m.countReading(onTwoGPUs, time.Second)
		Expect(m.counts[perProcess]).To(Equal(2.0))
	})

	It("gives the sum of the leaks of each resource", func() {
		l := leaker{leaks: []leak{{series, 0.5, perSecond}, {series, 3, perProcess}, {fds, 1, perProcess}}}
		Expect(l.target(series, triggerCounts{perSecond: 9, perProcess: 2, perScrape: 100})).To(Equal(10.5))
	})
})
