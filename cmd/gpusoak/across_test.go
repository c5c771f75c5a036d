package main_test

import (
	"fmt"
	"path/filepath"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// night is a stored watch, made to look like that of one night and one release of an agent.
func night(stored string, day int, version string) string {
	GinkgoHelper()
	run := storedRun(stored)
	editHeader(run, `"started": "2026-12-25`, fmt.Sprintf(`"started": "2026-12-%02d`, day))
	editHeader(run, `"name": "subject"`, fmt.Sprintf(`"name": "monitor", "version": %q`, version))
	return run
}

var _ = Describe("compare", func() {
	It("gates an agent's release, from run directories or results", func() {
		old := night("watch-steady", 1, "1.0")
		Expect(invoke("compare", old, night("watch-steady", 2, "1.0")).code()).To(Equal(0))

		oldResult := writeFile("result.json", string(invoke("report", old, "--format", "json").output()))
		worse := invoke("compare", oldResult, night("watch-memory", 2, "1.1"))
		Expect(worse.code()).To(Equal(1))
		Expect(worse.stdout()).To(ContainSubstring("monitor leaks memory"))
		Expect(invoke("compare", old, writeFile("other.json", "{}")).code()).To(Equal(2))
	})

	DescribeTable("gates a driver upgrade", func(before, after string, code int) {
		for _, group := range []string{"driver-", "driver-docker-"} {
			Expect(invoke("compare", storedRun(group+before), storedRun(group+after)).code()).To(Equal(code), group)
		}
	},
		Entry(nil, "570.172.08", "560.35.03", 1),
		Entry(nil, "560.35.03", "570.172.08", 0),
		Entry(nil, "570.172.08", "580.178.04", 0),
	)
})

var _ = Describe("history", func() {
	var steady []string

	BeforeEach(func() {
		steady = nil
		for day := 1; day <= 3; day++ {
			steady = append(steady, night("watch-steady", day, "1.0"))
		}
	})

	history := func(runs ...string) *invocation { return invoke(slices.Concat([]string{"history"}, runs, steady)...) }

	It("fails only when the newest run is worse, and marks the release", func() {
		Expect(history().code()).To(Equal(0))
		worse := history(night("watch-memory", 4, "1.1"))
		Expect(worse.code()).To(Equal(1))
		Expect(worse.stdout()).To(ContainSubstring("1.0 → 1.1"))
	})

	It("names a run that cannot be read, and exits 2 unless it fails", func() {
		missing := filepath.Join(newDir(), "missing")
		Expect(history(missing).code()).To(Equal(2))
		worse := history(missing, night("watch-memory", 4, "1.1"))
		Expect(worse.code()).To(Equal(1))
		Expect(worse.stderr()).To(ContainSubstring(missing))
	})
})
