package harness_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/result"
)

// A job's turn in a GPU's log is 10 idle rows and 50 of work.
const (
	idleRows = 10
	turnRows = 60
)

// gpuLog has some turns and a last idle time. Its GPU holds 5 MiB, and what a job takes at a row of its own.
func gpuLog(jobs int, held func(job, row int) int) string {
	return logOf("timestamp, memory.used [MiB]", jobs*turnRows+idleRows, func(i int, when string) string {
		return fmt.Sprintf("%s, %d MiB", when, 5+held(i/turnRows, i%turnRows-idleRows))
	})
}

func flatJobs(job, row int) int {
	if row < 0 {
		return 0
	}
	return 9000 + 7000*(job%4)
}

var _ = Describe("a GPU's log with jobs", func() {
	It("passes one job with that job's level and bound", func() {
		r := analyzeText(gpuLog(1, flatJobs), harness.JudgeOptions{})
		Expect(r).To(haveLogFinding("leak", result.Pass, "8.79 GiB in the job from 2026-03-14 01:40:00 to 09:50:00"))
		Expect(r.Findings[0].RulesOut).To(BeNumerically("<", 1<<20))
		Expect(r.Findings[0].Job).To(Equal(&result.LoggedJob{From: 6000, To: 35400}))
	})

	It("names the one that leaks, and puts the trend on it", func() {
		r := analyzeText(gpuLog(5, func(job, row int) int {
			if job == 2 && row >= 0 {
				return 9000 + 10*row
			}
			return flatJobs(job, row)
		}), harness.JudgeOptions{})
		const named = "in the job from 2026-03-14 21:40:00 to 2026-03-15 05:50:00: 60 MiB/h"
		Expect(r).To(haveLogFinding("leak", result.Fail, named))
		Expect(r.Findings[0].Details).To(ContainElement("Of its 5 jobs, 4 held level."))
		Expect(r.Series[0].Fit.To).To(Equal(r.Findings[0].Job.To))
	})

	It("says how far the idle floor rose", func() {
		leaving := func(job, row int) int { return 300*job + flatJobs(job, row) }
		r := analyzeText(gpuLog(4, leaving), harness.JudgeOptions{})
		Expect(r).To(haveLogFinding("leak", result.Fail, "rose from 5 MiB to 1.18 GiB in 4 steps"))
	})

	It("has one short finding for hundreds of jobs, and says which were too short", func() {
		r := analyzeText(gpuLog(300, func(job, row int) int {
			if job%3 == 0 && row > 2 {
				return 0
			}
			return flatJobs(job, row)
		}), harness.JudgeOptions{})
		Expect(r.Findings).To(HaveExactElements(HaveField("Verdict", result.Pass)))
		details := strings.Join(r.Findings[0].Details, " ")
		Expect(details).To(And(ContainSubstring("Too short to judge: the job from"), ContainSubstring("and 97 more")))
		Expect(len(details)).To(BeNumerically("<", 400))
	})

	DescribeTable("passes a spare GPU's log only beside one that worked", func(used int, want result.Verdict) {
		r := analyzeText(logOf("timestamp, index, memory.used [MiB]", 50, func(_ int, when string) string {
			return fmt.Sprintf("%s, 0, %d MiB\n%s, 1, 4 MiB", when, used, when)
		}), harness.JudgeOptions{})
		Expect(r.Verdict).To(Equal(want))
		Expect(r).To(haveLogFinding("leak", result.Inconclusive, "no job ran on it"))
	}, Entry(nil, 9000, result.Pass), Entry(nil, 4, result.Inconclusive))
})
