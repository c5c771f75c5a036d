package logs_test

import (
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/logs"
)

func timedTable(times ...string) string {
	return "time;rss_kb\n" + strings.Join(times, ";7\n") + ";7\n"
}

var _ = Describe("times", func() {
	DescribeTable("are read in a cell, on a line of their own and before a row", func(spelling string) {
		want := time.Date(2026, 3, 16, 21, 5, 9, 0, time.UTC)
		for _, text := range []string{
			timedTable(spelling),
			lines("=== "+spelling+" ===", "api 8m 10Mi"),
			lines(spelling + " api 8m 10Mi"),
		} {
			Expect(read(text, noOptions).Series[0].Start).To(Equal(want), text)
		}
	},
		Entry(nil, "2026-03-16T21:05:09Z"),
		Entry(nil, "2026-03-17T02:35:09.000+05:30"),
		Entry(nil, "2026-03-16T22:05:09,000000000+01:00"),
		Entry(nil, "2026-03-16 16:05:09 -0500 EST"),
		Entry(nil, "2026/03/16 21:05:09"),
		Entry(nil, "16.03.2026 21:05:09"),
		Entry(nil, "3/16/26, 9:05:09 pm"),
		Entry(nil, "16/Mar/2026:21:05:09 +0000"),
		Entry(nil, "March 16th, 2026 at 9:05:09 PM"),
		Entry(nil, "Mon Mar 16 14:05:09 PDT 2026"),
		Entry(nil, "MON MAR 16 21:05:09 UTC 2026"),
		Entry(nil, "Tue Mar 17 05:05:09 +08 2026"),
		Entry(nil, "Mon Mar 16 09:05:09 PM UTC 2026"),
		Entry(nil, "Mon 16 Mar 2026 09:05:09 PM UTC"),
		Entry(nil, "Mon, 16 Mar 2026 22:05:09 +0100"),
		Entry(nil, "Mo 16. Mär 22:05:09 CET 2026"),
		Entry(nil, "lun. 16 mars 2026 22:05:09 CET"),
		Entry(nil, "2026年 3月 17日 火曜日 06:05:09 JST"),
		Entry(nil, "20260316-210509"),
		Entry(nil, "1773695109"),
		Entry(nil, "1773695109000"),
	)

	DescribeTable("keep their gaps", func(options logs.Options, times []string, wantSeconds ...float64) {
		Expect(read(timedTable(times...), options).Series[0].Hours).To(Equal(hours(wantSeconds...)))
	},
		Entry("over daylight saving", noOptions,
			[]string{"Sun Oct 25 02:50:00 CEST 2026", "Sun Oct 25 02:10:00 CET 2026"}, 0.0, 1200.0),
		Entry("over New Year, with no year", noOptions, []string{"Dec 31 23:59:00", "Jan  1 00:01:00"}, 0.0, 120.0),
		Entry("over midnight, newest first", noOptions, []string{"00:00:10", "00:00:00", "23:59:50"}, 0.0, 10.0, 20.0),
		Entry("over a night's pause", noOptions,
			[]string{"17:00", "17:30", "18:00", "08:00"}, 0.0, 1800.0, 3600.0, 54000.0),
		Entry("when a later day shows the order", noOptions, []string{"12/03/2026", "13/03/2026"}, 0.0, 86400.0),
		Entry("when midnight shows the order", noOptions,
			[]string{"03/04/2026 23:00", "04/04/2026 01:00"}, 0.0, 7200.0),
		Entry("with --date-order", logs.Options{DateOrder: "mdy"},
			[]string{"01/02/2026", "02/02/2026"}, 0.0, 31*86400.0),
		Entry("when shuffled", noOptions,
			[]string{"2026-03-16 10:00", "2026-03-16 10:02", "2026-03-16 10:01"}, 0.0, 60.0, 120.0),
		Entry("as a spreadsheet's day numbers", noOptions, []string{"46097.03125", "46097.0625"}, 0.0, 2700.0),
		Entry("as durations", noOptions, []string{"0s", "90min", "1h45m", "2 days"}, 0.0, 5400.0, 6300.0, 172800.0),
		Entry("as minutes and seconds", logs.Options{TimeUnit: "s"}, []string{"00:30", "59:00"}, 30.0, 3540.0),
		Entry("in spite of --interval", every15s, []string{"10:00:00", "10:00:01"}, 0.0, 1.0),
	)

	It("leave out a start date that is ambiguous but changes no rate", func() {
		log := read(timedTable("03/04/2026 10:00", "03/04/2026 11:00"), noOptions)
		Expect(log.Series[0].Hours).To(Equal([]float64{0, 1}))
		Expect(log.Series[0].Start).To(BeZero())
		Expect(log.Notes).To(ContainElement(ContainSubstring("--date-order")))
	})

	DescribeTable("are refused", refuses,
		Entry("when day and month could swap", timedTable("01/02/2026", "02/02/2026"),
			noOptions, "line 2", "--date-order"),
		Entry("against --date-order", timedTable("13/02/2026"),
			logs.Options{DateOrder: "mdy"}, "line 2", "day first"),
		Entry("in both orders", timedTable("13/02/2026", "02/14/2026"), noOptions, "line 2", "line 3"),
		Entry("when the year may come first", timedTable("26-03-16 23:00", "26-03-17 01:00"),
			noOptions, "line 3", "two-digit year"),
		Entry("when summer time ends with no zone",
			timedTable("2026-10-25 02:20", "2026-10-25 02:50", "2026-10-25 02:10", "2026-10-25 02:40"),
			noOptions, "line 4", "daylight saving"),
	)
})
