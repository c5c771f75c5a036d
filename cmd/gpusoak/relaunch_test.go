package main_test

import (
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("a watch that is stopped early", slow, Ordered, ContinueOnFailure, func() {
	var restarting, leaking *invocation

	BeforeAll(func() {
		restarting = keepWatching("--allow-restarts", "--", "sh", "-c", "sleep 1; kill -TERM $$")
		address := freeAddress()
		leaking = watch("--duration", "1w", "--pprof", "http://"+address, "--",
			gpusoak, "sim-agent", "--warmup", "1s", "--listen", address, "--leak", "heap=2MiB/second")
	})

	It("has launched an agent again each time that it ended in order", func() {
		restarted := haveFinding(result.Inconclusive, "agent-alive", `So far: .* restarted [1-9]\d* times`)
		restarting.until(restarted)
		Expect(restarting.stop()).To(And(restarted, haveEvent("agent-restarted", "launched again")))
	})

	It("says where an agent grew, and keeps its profiles", func() {
		const where = `Where it grew.*functions whose Go heap grew most.*agent`
		located := Or(
			haveFinding(result.Inconclusive, "leak memory", where), haveFinding(result.Fail, "leak memory", where))
		leaking.until(located)
		Expect(leaking.stop()).To(located)
		Expect(filepath.Glob(filepath.Join(leaking.dir(), "profiles", "*"))).
			To(HaveExactElements(HaveSuffix("-early.pb.gz"), HaveSuffix("-late.pb.gz")))
	})
})
