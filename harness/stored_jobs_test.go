package harness_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/result"
)

// Four jobs of different sizes ran in turn, and the third kept 8 MiB a second.
var _ = DescribeTable("nvidia-smi's log of an H200 names the one job that leaks", func(name string, subjects int) {
	r, err := harness.Analyze([]string{"testdata/logs/" + name}, nil, harness.LogOptions{}, harness.JudgeOptions{})
	Expect(err).NotTo(HaveOccurred())
	Expect(r.Findings).To(HaveLen(subjects))
	Expect(r.Findings[0].Summary).To(HavePrefix("GPU 0 leaks GPU memory in the job from 2027-01-02 06:27:05"))
	for _, f := range r.Findings {
		if f.Subject != "GPU 0" && f.Subject != "job (pid 1851)" {
			Expect(f.Verdict).To(Equal(result.Pass), f.Summary)
			continue
		}
		Expect(f.Verdict).To(Equal(result.Fail))
		Expect(f.PerHour.Value).To(BeNumerically("~", 3600*8<<20, 3<<30))
	}
},
	Entry(nil, "h200-jobs-screen.txt.gz", 5),
	Entry(nil, "h200-jobs-dmon.txt.gz", 1),
)
