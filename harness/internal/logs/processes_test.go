package logs_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/logs"
)

var _ = DescribeTable("ps is read", readsAs("ps"),
	Entry("with the date on the line before", lines(
		"Fri Mar  6 10:00:00 UTC 2026",
		"  PID   RSS    VSZ COMMAND",
		"   41  1000  90000 api",
		"    2     0      0 [kthreadd]",
		"Fri Mar  6 10:00:30 UTC 2026",
		"  PID   RSS    VSZ COMMAND",
		"   41  1100  99000 api",
	), noOptions, memory("api", kib, 0, 1000, 30, 1100)),
	Entry("after grep, with the date on the same line", lines(
		"2026-03-06 10:00:00 ann 41 1.0 0.1 9000 1000 ? Ssl Mar05 0:01 /usr/bin/python3 a b.py",
		"ann 77 0.0 0.0 6000 900 pts/0 S+ 10:00 0:00 grep --color=auto python",
		"2026-03-06 10:01:00 ann 41 1,0 0,1 9000 1100 ? Ssl Mar05 0:02 /usr/bin/python3 a b.py",
	), noOptions, memory("python3", kib, 0, 1000, 60, 1100)),
	Entry("with the date after the rows", lines(
		"PID RSS", "41 1000", "10:00:00",
		"PID RSS", "41 1100", "10:00:10",
		"PID RSS", "41 1200", "10:00:50",
	), noOptions, memory("RSS", kib, 0, 1000, 10, 1100, 50, 1200)),
	Entry("with the header on each row's line", lines(
		"1772791200 PID RSS COMMAND 41 1000 api",
		"1772791205 PID RSS COMMAND 41 1100 api",
	), noOptions, memory("api", kib, 0, 1000, 5, 1100)),
	Entry("with spaces in the middle columns", lines(
		"10:00:00",
		"PID COMMAND                  STARTED  RSS",
		" 41 api -p 80 Thu Mar  5 09:00:00 2026 1000",
		"10:00:10",
		" 41 api -p 80 Thu Mar  5 09:00:00 2026 1100",
	), noOptions, memory("api", kib, 0, 1000, 10, 1100)),
	Entry("when it lists threads", lines(
		"PID LWP NLWP RSS CMD", "41 41 2 1000 api", "41 42 2 1000 api",
		"PID LWP NLWP RSS CMD", "41 41 2 1100 api", "41 42 2 1100 api",
	), every15s, memory("api", kib, 0, 1000, 15, 1100), threads("api", 0, 2, 15, 2)),
	Entry("with the process's age as the time",
		lines("PID ELAPSED RSS CMD", "41 59:50 1000 api", "41 01:00:10 1100 api", "41 1-01:00:10 1200 api"),
		noOptions, memory("api", kib, 3590, 1000, 3610, 1100, 90010, 1200)),
	Entry("when TIME is CPU time, and the command line changes", lines(
		"USER PID %CPU %MEM VSZ RSS TTY STAT START TIME COMMAND",
		"db 9 1.0 0.0 800 500 ? Ss 09:30 0:00 postgres: app [local] COMMIT",
		"db 9 1.0 0.0 800 504 ? Rs 09:30 0:07 postgres: app [local] UPDATE",
	), every15s, memory("postgres", kib, 0, 500, 15, 504)),
	Entry("with two processes of one name",
		lines("PID RSS CMD", "1 10 api", "2 20 api", "3 5 db", "1 11 api", "2 21 api", "3 5 db"), every15s,
		memory("api (pid 1)", kib, 0, 10, 15, 11),
		memory("api (pid 2)", kib, 0, 20, 15, 21),
		memory("db", kib, 0, 5, 15, 5)),
	Entry("with --column", lines("PID RSS VSZ CMD", "1 10 70 api", "1 11 80 api"),
		logs.Options{Interval: time.Second, ValueColumns: []string{"vsz"}}, memory("api", kib, 0, 70, 1, 80)),
)

var _ = DescribeTable("a name whose PID changes is one series with a restart",
	func(text string, options logs.Options) {
		log := read(text, options)
		Expect(curves(log)).To(ConsistOf(memory("api", kib, 0, 10, 15, 11, 30, 5, 45, 6)))
		Expect(log.Series[0].Anonymous).To(BeFalse())
		Expect(log.Series[0].Restarts).To(Equal(hours(30)))
	},
	Entry("with times",
		lines("PID RSS CMD", "10:00:00 1 10 api", "10:00:15 1 11 api", "10:00:30 2 5 api", "10:00:45 2 6 api"),
		noOptions),
	Entry("with no times", lines("PID RSS CMD", "1 10 api", "1 11 api", "2 5 api", "2 6 api"), every15s),
)

// topScreen takes "Tasks" or "Threads" for what is counted.
func topScreen(timeAndUptime, counted string, rows ...string) string {
	return lines(
		"top - "+timeAndUptime+",  1 user,  load average: 0,61, 0,41, 0,84",
		counted+":   2 total,   0 running",
		"MiB Mem :  24105,2 total,  22719,2 free,    739,8 used",
		"",
		"  PID USER      PR  NI    VIRT    RES    SHR S  %CPU  %MEM     TIME+ COMMAND",
	) + lines(rows...)
}

var _ = Describe("top", func() {
	DescribeTable("is read", readsAs("top"),
		Entry("over midnight, with decimal commas and a shortened name",
			topScreen("23:59:50 up 30 min", "Tasks", "7 root 20 0 9,0g 1000 652 T 0,0 0,1 0:00.08 dcgm-expo+")+
				topScreen("00:00:10 up 30 min", "Tasks", "7 root 20 0 9,0g 1,500g 652 S 0,0 0,1 0:00.09 dcgm-expo+"),
			noOptions, memory("dcgm-expo+", kib, 0, 1000, 20, 1.5*mib)),
		Entry("when its uptime shows that the screens are days apart",
			topScreen("10:00:00 up  1:00", "Tasks", "7 root 20 0 99m 25m 652 S 0.0 0.1 0:00.08 api")+
				topScreen("10:30:00 up 2 days,  1:30", "Tasks", "7 root 20 0 99m 35m 652 S 0.0 0.1 0:00.09 api"),
			noOptions, memory("api", mib, 0, 25, 2*86400+1800, 35)),
		Entry("when it lists threads",
			topScreen("10:00:00 up 5 min", "Threads",
				"8 root 20 0 99 50 6 S 0.0 0.1 0:00.08 gc",
				"7 root 20 0 99 50 6 S 0.0 0.1 0:00.08 api",
			)+topScreen("10:00:03 up 5 min", "Threads",
				"7 root 20 0 99 60 6 S 0.0 0.1 0:00.08 api",
				"8 root 20 0 99 60 6 S 0.0 0.1 0:00.08 gc",
			), noOptions, memory("api", kib, 0, 50, 3, 60)),
	)

	It("gives the last digit of its largest unit as the quantum", func() {
		log := read(lines(
			"7 ann 20 0 9.0g 999m 1.2g S 99.0 1.4 1:54.06 api",
			"7 ann 20 0 9.0g 2.5g 1.2g S 99.0 1.4 2:04.06 api",
		), every15s)
		Expect(curves(log)).To(ConsistOf(memory("api", mib, 0, 999, 15, 2560)))
		Expect(log.Series[0].Quantum).To(BeNumerically("~", 0.1*gib, 1))
	})
})

const pidstatTwelveHour = `Linux 6.1.0 (node) 	03/16/2026 	_x86_64_	(2 CPU)

11:59:40 PM   UID       PID  minflt/s  majflt/s     VSZ     RSS   %MEM  Command
11:59:50 PM     0        41     24.80      0.00    9000    1000   0.13  api

11:59:40 PM   UID       PID threads   fd-nr  Command
11:59:50 PM     0        41       3       9  api

11:59:50 PM   UID       PID    %usr %system  %guest   %wait    %CPU   CPU  Command
12:00:00 AM     0        41    1.00    2.00    0.00    0.00    3.00     1  api

11:59:50 PM   UID       PID  minflt/s  majflt/s     VSZ     RSS   %MEM  Command
12:00:00 AM     0        41     24.80      0.00    9000    1100   0.13  api

11:59:50 PM   UID       PID threads   fd-nr  Command
12:00:00 AM     0        41       3      10  api

Average:      UID       PID  minflt/s  majflt/s     VSZ     RSS   %MEM  Command
Average:        0        41     24.80      0.00    9000    1050   0.13  api
`

var _ = Describe("pidstat", func() {
	DescribeTable("is read", readsAs("pidstat"),
		Entry("with several reports, over midnight", pidstatTwelveHour, noOptions,
			memory("api", kib, 0, 1000, 10, 1100), threads("api", 0, 3, 10, 3), descriptors("api", 0, 9, 10, 10)),
		Entry("with -h -H --human", lines(
			"# Time        USER  PID  minflt/s  majflt/s     VSZ     RSS   %MEM  Command",
			"1772791200    root   41      0.00      0.00    4.9G  233.5M   0.0%  /bin/api -v",
			"1772791260    root   41      0.00      0.00    4.9G  234.0M   0.0%  /bin/api -v",
		), noOptions, memory("api", mib, 0, 233.5, 60, 234)),
		Entry("with -t", lines(
			"10:00:00 UID TGID TID minflt/s majflt/s VSZ RSS %MEM Command",
			"10:00:01 0 41 - 0.00 0.00 9000 1000 0.02 api",
			"10:00:01 0 - 41 0.00 0.00 9000 1000 0.02 |__api",
			"10:00:02 0 41 - 0.00 0.00 9000 1100 0.02 api",
		), noOptions, memory("api", kib, 0, 1000, 1, 1100)),
		Entry("after grep", lines(
			"09:56:46 PM 0 41 0,00 0,00 9000 1000 0,02 api",
			"09:56:48 PM 0 41 0,00 0,00 9000 1100 0,02 api",
			"Average: 0 41 0,00 0,00 9000 1050 0,02 api",
		), noOptions, memory("api", kib, 0, 1000, 2, 1100)),
	)

	It("gives the date in its banner", func() {
		start := read(pidstatTwelveHour, noOptions).Series[0].Start
		Expect(start).To(Equal(time.Date(2026, 3, 16, 23, 59, 50, 0, time.UTC)))
	})
})

var _ = DescribeTable("psrecord is read", readsAs("psrecord"),
	Entry("with its MB as MiB", lines(
		"# Elapsed time   CPU (%)     Real (MB)   Virtual (MB)",
		" 0.000 0.000 14.500 300.000",
		" 1.004 4.000 14.625 310.000",
		" 2.008 0.000 0.000 0.000",
	), noOptions, memory("Real (MB)", mib, 0, 14.5, 1.004, 14.625)),
	Entry("as CSV", lines("elapsed_time,nproc,cpu,mem_real,mem_virtual", "0.5,1,0.0,14.5,300", "1.5,1,0.0,15.5,310"),
		noOptions, memory("mem_real", mib, 0.5, 14.5, 1.5, 15.5)),
)

var _ = DescribeTable("mprof is read", readsAs("mprof"),
	Entry("with children and functions", lines(
		"CMDLINE /usr/bin/python train.py",
		"MEM 10.500000 1772791200.2500",
		"CHLD 0 3.250000 1772791200.2500",
		"FUNC __main__.step 10.5 1772791200.3 11.5 1772791200.4 0",
		"MEM 11.500000 1772791200.7500",
	), noOptions, memory("python", mib, 0, 10.5, 0.5, 11.5), memory("python child 0", mib, 0, 3.25)),
	Entry("with no program, whatever an earlier log had", lines("MEM 10.500000 1772791200.2500"),
		noOptions, memory("MEM", mib, 0, 10.5)),
)
