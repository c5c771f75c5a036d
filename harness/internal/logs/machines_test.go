package logs_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/logs"
)

const (
	freeHeader    = "       total   used   free  shared  buff/cache  available"
	oldFreeHeader = "       total   used   free  shared  buffers  cached"
)

var _ = Describe("free", func() {
	used := func(unit, value float64) curve { return memory("the machine", unit, 0, value) }

	DescribeTable("is read", readsAs("free"),
		Entry("with -m, since no machine has so many KiB or GiB",
			lines(freeHeader, "Mem: 64221 1501 50000 9 12720 62000", "Swap: 8191 3 8188", "Total: 72412 1504 58188"),
			every15s, used(mib, 1501)),
		Entry("with -g", lines(freeHeader, "Mem: 62 9 41 0 12 52"), every15s, used(gib, 9)),
		Entry("with -k, which shows whole pages", lines("Mem: 2030004 500004 1000000 8 530000 1400000"),
			every15s, used(kib, 500004)),
		Entry("with -b", lines("Mem: 4096000000 1024000000 2048000000 4096 1024000000 2867200000"),
			every15s, used(1, 1024000000)),
		Entry("with -h and -w, in German", lines(
			"gesamt benutzt frei gemns. Puffer Cache verfügbar", "Speicher: 62Gi 1,5Gi 48Gi 9,0Mi 22Mi 12Gi 60Gi",
		), every15s, used(gib, 1.5)),
		Entry("in the unit of its command line",
			lines("ann@box:~$ free -gs 15", freeHeader, "Mem: 2015 31 1901 0 83 1971"), every15s, used(gib, 31)),
		Entry("in the unit of watch's title", lines("Every 2.0s: free -m     box", "Mem: 2015 31 1901 0 83 1971"),
			every15s, used(mib, 31)),
		Entry("in the unit of --unit", lines(freeHeader, "Mem: 2015 31 1901 0 83 1971"),
			logs.Options{Interval: time.Second, Unit: "GiB"}, used(gib, 31)),
		Entry("without the cache, in the old layout", lines(
			oldFreeHeader, "Mem: 7.8G 7.6G 200M 0B 100M 6.0G", "-/+ buffers/cache: 1.5G 6.3G", "Swap: 0B 0B 0B",
		), every15s, used(gib, 1.5)),
		Entry("without the cache, in the old layout after grep", lines("Mem: 7985 7701 284 0 101 6000"),
			every15s, used(mib, 1600)),
		Entry("with dates", lines(
			"10:00:00 Mem: 64221 1501 50000 9 12720 62000",
			"10:00:10 Mem: 64221 1511 49990 9 12720 61990",
		), noOptions, memory("the machine", mib, 0, 1501, 10, 1511)),
	)

	It("gives the total as the limit", func() {
		log := read(lines("Mem: 64221 1501 50000 9 12720 62000"), every15s)
		Expect(log.Series[0].Limit).To(BeEquivalentTo(64221 * mib))
	})

	It("is refused when it could be of a small machine or of a large one", func() {
		refuses(lines(freeHeader, "Mem: 2015 31 1901 0 83 1971"), every15s, "line 2", "Mem: 2015 31", "--unit")
	})
})

const (
	sarBanner = "Linux 6.1.0 (box) \t03/16/2026 \t_x86_64_\t(2 CPU)"
	sarHeader = " kbmemfree kbavail kbmemused %memused kbbuffers kbcached"
)

var _ = Describe("sar", func() {
	DescribeTable("is read", readsAs("sar"),
		Entry("on a 12-hour clock, among its other reports and their averages", lines(
			sarBanner,
			"11:40:00 PM CPU %user %idle", "11:50:00 PM all 1.00 99.00", "Average: all 1.00 99.00",
			"11:40:00 PM"+sarHeader,
			"11:50:00 PM 5000 8000 1000 10.00 100 3000",
			"12:00:00 AM 4900 7900 1100 11.00 100 3000",
			"Average:    4950 7950 1050 10.50 100 3000",
			"11:40:00 PM kbswpfree kbswpused", "11:50:00 PM 900 5",
		), noOptions, memory("box", kib, 0, 1000, 600, 1100)),
		Entry("with -h and decimal commas", lines(
			"10:00:00"+sarHeader,
			"10:00:01 4,8G 7,6G 990,0M 9,9% 22,0M 2,9G",
			"10:00:02 4,7G 7,5G 1,5G 15,0% 22,0M 2,9G",
		), noOptions, memory("the machine", mib, 0, 990, 1, 1536)),
		Entry("without the cache that an old version counts", lines(
			"10:00:00 kbmemfree kbmemused %memused kbbuffers kbcached",
			"10:10:00 6000 4000 40.00 100 2900",
			"10:20:00 1000 9000 90.00 100 7900",
		), noOptions, memory("the machine", kib, 0, 1000, 600, 1000)),
		Entry("as an old version prints it, with --column", lines(
			"10:00:00 kbmemfree kbmemused %memused kbbuffers kbcached", "10:10:00 6000 4000 40.00 100 2900",
		), logs.Options{ValueColumns: []string{"kbmemused"}}, memory("the machine", kib, 0, 4000)),
	)

	It("gives a reboot as a restart", func() {
		log := read(lines(
			sarBanner,
			"10:00:00"+sarHeader, "10:10:00 5000 8000 1000 10.00 100 3000",
			"10:15:00 LINUX RESTART\t(2 CPU)",
			"10:20:00"+sarHeader, "10:30:00 9000 9000 200 2.00 100 300",
		), noOptions)
		Expect(curves(log)).To(ConsistOf(memory("box", kib, 0, 1000, 1200, 200)))
		Expect(log.Series[0].Restarts).To(Equal(hours(1200)))
		Expect(log.Series[0].Start).To(Equal(time.Date(2026, 3, 16, 10, 10, 0, 0, time.UTC)))
	})

	It("is refused without -r", func() {
		refuses(lines(sarBanner, "10:00:00 CPU %user %idle", "10:10:00 all 1.00 99.00"), noOptions, "line 3", "sar -r")
	})
})
