package main_test

import (
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("a watch on a node with a driver", slow, func() {
	It("fails a leak of GPU memory, and goes on without a driver that is broken", func() {
		leaker := filepath.Join(newDir(), "gpuleak")
		must("cc", "-o", leaker, "-std=gnu11", "testdata/gpuleak.c", "-ldl")
		leaking := watch("--driver", "sim", "--sim-gpus", "2", "--", leaker)
		brokenDriver := filepath.Dir(writeFile("libnvidia-ml.so.1", "not a library"))
		broken := launch(withEnv("LD_LIBRARY_PATH="+brokenDriver),
			"watch", "--duration", "10s", "--sample", "100ms", "--", "sleep", "100")

		Expect(leaking.result()).To(haveFinding(result.Fail, "leak gpu_memory", `Where it grew.*gpuleak`))
		Expect(broken.code()).To(BeZero())
		for _, r := range []judged{leaking.result(), broken.result()} {
			Expect(r.Findings).NotTo(ContainElement(HaveField("Subject", ContainSubstring("NVML"))))
			Expect(r.Events).NotTo(ContainElement(HaveField("Subject", "host")))
		}
	})
})
