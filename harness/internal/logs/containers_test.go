package logs_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("kubectl top is read", readsAs("kubectl-top"),
	Entry("with no header, with prose, and with pods that come and go", lines(
		"We saw this on 2025-01-01 10:00:00 too, and the limit is 512Mi",
		"Sat May  2 08:00:00 UTC 2026",
		"# kubectl top po -n gpu",
		"exporter-a 8m 155Mi",
		"old 1m 3Mi",
		"limit is 512Mi",
		"Mon May 11 08:00:00 UTC 2026",
		"$ kubectl top po -n gpu | grep -v NAME",
		"new 1m 4Mi",
		"exporter-a 8m 194Mi",
	), noOptions, memory("exporter-a", mib, 0, 155, 9*86400, 194), memory("old", mib, 0, 3), memory("new", mib, 0, 4)),
	Entry("with -A and --containers", lines(
		"NAMESPACE POD NAME CPU(cores) MEMORY(bytes)",
		"gpu p1 exporter 8m 10Mi",
		"gpu p2 exporter 8m 20Mi",
		"gpu p2 proxy 1m 5Mi",
	), every15s, memory("exporter (p1)", mib, 0, 10), memory("exporter (p2)", mib, 0, 20), memory("proxy", mib, 0, 5)),
	Entry("after awk", lines("api 10Mi", "db 3Mi", "api 11Mi", "db 3Mi"),
		every15s, memory("api", mib, 0, 10, 15, 11), memory("db", mib, 0, 3, 15, 3)),
	Entry("for nodes", lines(
		"NAME CPU(cores) CPU% MEMORY(bytes) MEMORY%",
		"n1 80m 2% 900Mi 11%",
		"n1 80m 2% 950Mi 12%",
	), every15s, memory("n1", mib, 0, 900, 15, 950)),
	Entry("under watch, and quoted in a mail", lines(
		"> Every 2.0s: kubectl top pod     box: Sat May  2 08:00:00 2026",
		"> api 8m 10Mi",
		"> Every 2.0s: kubectl top pod     box: Sat May  2 09:00:00 2026",
		"> api 8m 11Mi",
	), noOptions, memory("api", mib, 0, 10, 3600, 11)),
	Entry("with elapsed times in prose", lines("At 0h:", "api 8m 10Mi", "After 2 hours:", "api 8m 11Mi"),
		noOptions, memory("api", mib, 0, 10, 7200, 11)),
)

var _ = DescribeTable("a log with no times is refused", refuses,
	Entry("when it has only rows", lines("NAME CPU(cores) MEMORY(bytes)", "api 8m 10Mi", "api 8m 11Mi"),
		noOptions, "line 2", "no times", "--interval"),
	Entry("when it has one date at the top",
		lines("Sat May  2 08:00:00 UTC 2026", "api 8m 10Mi", "api 8m 11Mi", "api 8m 12Mi"),
		noOptions, "no times", "--interval"),
	Entry("when its dates are in an unknown language",
		lines("2 touko 2026 08:00:00", "api 8m 10Mi", "3 touko 2026 09:00:00", "api 8m 11Mi"),
		noOptions, "no times"),
)

const dockerHeader = "CONTAINER ID   NAME   CPU %     MEM USAGE / LIMIT   MEM %     NET I/O   BLOCK I/O   PIDS"

var _ = Describe("docker stats", func() {
	It("gives the limit, the restarts and four digits, from a stream of screens", func() {
		screen := func(row string) string { return lines("\x1b[2J\x1b[H"+dockerHeader, row+"\x1b[K") }
		log := read(screen("aaaaaaaaaaaa api 0.33% 30.5MiB / 512MiB 6.04% 1kB / 2kB 0B / 0B 1")+
			screen("aaaaaaaaaaaa api 0.33% 31MiB / 512MiB 6.04% 1kB / 2kB 0B / 0B 1")+
			screen("bbbbbbbbbbbb api 0.33% 12.25MiB / 512MiB 6.04% 1kB / 2kB 0B / 0B 1"), every15s)
		Expect(curves(log)).To(ConsistOf(memory("api", mib, 0, 30.5, 15, 31, 30, 12.25)))
		Expect(log.Series[0].Limit).To(BeEquivalentTo(512 * mib))
		Expect(log.Series[0].Restarts).To(Equal(hours(30)))
		Expect(log.Series[0].Quantum).To(BeNumerically("~", 0.01*mib, 1))
	})

	DescribeTable("is read", readsAs("docker-stats"),
		Entry("with a gap for a row that has no value, even with no times", lines(
			dockerHeader,
			"aaaaaaaaaaaa api 0.3% 1.125GiB / 2GiB 6% 0B / 0B 0B / 0B 1",
			"aaaaaaaaaaaa api -- -- / -- -- -- -- --",
			"aaaaaaaaaaaa api 0.0% 0B / 0B 0% 0B / 0B 0B / 0B 0",
			"aaaaaaaaaaaa api 0.3% 1.25GiB / 2GiB 6% 0B / 0B 0B / 0B 1",
		), every15s, memory("api", gib, 0, 1.125, 45, 1.25)),
		Entry("from an old version", lines(
			"CONTAINER CPU % MEM USAGE/LIMIT MEM % NET I/O",
			"api 1.0% 10.5 GB/135.3 GB 7.8% 0 B/0 B",
			"api 1.0% 10.75 GB/135.3 GB 7.8% 0 B/0 B",
		), every15s, memory("api", 1e9, 0, 10.5, 15, 10.75)),
		Entry("after grep", lines(
			"10:00:00 aaaaaaaaaaaa api 0.3% 30MiB / 2GiB 6% 0B / 0B 0B / 0B 1",
			"10:00:09 aaaaaaaaaaaa api 0.3% 31MiB / 2GiB 6% 0B / 0B 0B / 0B 1",
		), noOptions, memory("api", mib, 0, 30, 9, 31)),
		Entry("as JSON", lines(
			`{"CPUPerc":"1%","ID":"aa","MemPerc":"6%","MemUsage":"30MiB / 2GiB","Name":"api","NetIO":"1kB / 0B"}`,
			`{"CPUPerc":"1%","ID":"aa","MemPerc":"6%","MemUsage":"31MiB / 2GiB","Name":"api","NetIO":"2kB / 0B"}`,
		), every15s, memory("api", mib, 0, 30, 15, 31)),
	)
})
