package checks_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = Describe("agent-alive, of the processes below the first", func() {
	var p *fakeAgent
	BeforeEach(func() { p = watchAlone(catalog.AgentAliveCheck, record.Agent{}) })
	crashed := record.Exit{Signal: "SIGSEGV"}
	erred := record.Exit{Code: 1}
	live := func(command string, mebibytes int64, life record.Millis, exit record.Exit) {
		p.fork(command, mebibytes)
		p.wait(life)
		p.exitNewest(exit)
	}
	alive := func() result.Finding { return p.findingOn(exporter) }

	Describe("behind a shell", func() {
		BeforeEach(func() { p.becomeShell() })

		DescribeTable("judges a program that ends for good", func(exit record.Exit, want OmegaMatcher) {
			p.fork("sleep 100", 1)
			live("server --port 1", 20, 3*second, exit)
			p.wait(minute)
			Expect(alive()).To(want)
		},
			Entry(nil, crashed, failWith("(server --port 1) was ended by SIGSEGV")),
			Entry(nil, erred, failWith("(server --port 1) exited with code 1")),
			Entry(nil, record.Exit{Signal: "SIGTERM"}, failWith("SIGTERM", "only its wrapper")),
			Entry(nil, finished, beInconclusive("code 0", "only its wrapper")),
		)

		It("fails one whose end is of unknown kind", func() {
			p.fork("server", 20)
			p.wait(10 * second)
			p.endNewest()
			p.wait(minute)
			Expect(alive()).To(failWith("(server) ended"))
		})

		DescribeTable("judges a program that a loop starts again", func(exit record.Exit, want OmegaMatcher) {
			for range 5 {
				live("server", 20, 3*second, exit)
				p.wait(10 * second)
			}
			Expect(alive()).To(want)
		},
			Entry(nil, crashed, failWith("SIGSEGV", "5 times")),
			Entry(nil, erred, failWith("code 1", "5 times")),
			Entry(nil, record.Exit{Signal: "SIGPIPE"}, failWith("SIGPIPE")),
			Entry(nil, finished, passWith()),
			Entry("under timeout", record.Exit{Signal: "SIGTERM"}, passWith()),
		)

		It("fails a shell script that dies", func() {
			live("bash exporter.sh", 2, 5*second, erred)
			p.wait(minute)
			Expect(alive()).To(failWith("(bash exporter.sh) exited with code 1"))
		})

		It("does not fail a script that goes on working after one step failed", func() {
			live("probe", 5, 3*second, erred)
			p.wait(minute).add(record.Row{Tick: &record.Tick{Exits: []record.Exit{finished}}})
			Expect(alive()).To(beInconclusive("(probe) exited with code 1"))
		})

		It("only notes a step of the start-up that fails", func() {
			live("wait-for-driver", 5, 3*second, erred)
			live("wait-for-driver", 5, 3*second, erred)
			p.fork("server", 20)
			p.wait(minute)
			Expect(alive()).To(And(passWith(), noteThat("wait-for-driver")))
		})

		DescribeTable("judges a program that ends before any sample", func(want OmegaMatcher, exits ...record.Exit) {
			p.wait(5 * second).add(record.Row{Tick: &record.Tick{Exits: exits}})
			p.wait(minute)
			Expect(alive()).To(want)
		},
			Entry("by a crash", failWith("SIGSEGV at once"), crashed),
			Entry("with an error", beInconclusive("code 1 at once"), erred),
			Entry("with an error, in a script whose other steps work", passWith(), erred, finished),
		)
	})

	DescribeTable(
		"judges the child of a program",
		func(mebibytes int64, life record.Millis, exit record.Exit, want OmegaMatcher) {
			p.wait(minute)
			live("child", mebibytes, life, exit)
			p.wait(minute)
			Expect(alive()).To(want)
		},
		Entry("that crashes", int64(5), 3*second, crashed, failWith("SIGSEGV")),
		Entry("that held most of its memory, and is killed", int64(300), minute, killed, failWith("SIGKILL")),
		Entry("that is a helper, and fails", int64(300), 3*second, erred, And(passWith(), noteThat("code 1"))),
		Entry(
			"that is a helper, and finishes",
			int64(300),
			minute,
			finished,
			And(passWith(), HaveField("Notes", BeEmpty())),
		),
	)

	It("fails a small program that a larger supervisor restarts for most of the run", func() {
		for range 10 {
			live("server", 1, 5*second, erred)
		}
		Expect(alive()).To(failWith("(server) exited with code 1", "10 times"))
	})

	DescribeTable("judges children that end before any sample, again and again",
		func(want OmegaMatcher, exits ...record.Exit) {
			p.beforeSample = func() { p.add(record.Row{Tick: &record.Tick{Exits: exits}}) }
			p.wait(minute)
			Expect(alive()).To(want)
		},
		Entry("by a crash", failWith("60 times", "SIGSEGV"), crashed),
		Entry("with an error", beInconclusive("60 times", "code 1"), erred),
		Entry("with an error, beside others that work", passWith(), erred, finished),
	)

	It("does not pass a launcher whose only child has died", func() {
		live("server", 5, 6*second, erred)
		p.wait(minute)
		Expect(alive()).To(beInconclusive("(server) exited with code 1"))
	})

	It("names the children that outlive the agent", func() {
		p.fork("loader", 5)
		p.wait(minute).event(record.AgentExited, exporter, "exited with code 1")
		Expect(alive()).To(And(failWith(), haveDetail("left PID 902 (loader) running")))
	})
})
