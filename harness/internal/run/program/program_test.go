package program

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/keeper"
	"github.com/gpusoak/gpusoak/workloads"
)

// suiteT is kept for synctest, which needs a *testing.T.
var suiteT *testing.T

func TestProgram(t *testing.T) {
	suiteT = t
	RegisterFailHandler(Fail)
	RunSpecs(t, "program")
}

// inspection is one answer of a Docker engine about a container.
type inspection struct {
	state    workloads.Container
	err      error
	stopping bool // the engine takes no new connection afterwards
}

// scriptedEngine gives its answers in order.
type scriptedEngine struct {
	answers []inspection
	last    inspection
}

func (e *scriptedEngine) Inspect(context.Context, string) (workloads.Container, error) {
	e.last = e.answers[0]
	e.answers = e.answers[1:]
	return e.last.state, e.last.err
}

func (e *scriptedEngine) EngineStopping(context.Context) bool { return e.last.stopping }

var _ = Describe("the end of a program in a container", func() {
	running := inspection{state: workloads.Container{PID: 7}}
	engineDown := inspection{err: errors.New("connection refused")}
	exited := func(code int) inspection { return inspection{state: workloads.Container{ExitCode: code}} }
	outOfMemory := inspection{state: workloads.Container{ExitCode: 137, OOMKilled: true}}
	lost := End{Lost: true, Text: WithEngine}

	DescribeTable("is", func(want End, answers ...inspection) {
		var got End
		synctest.Test(suiteT, func(*testing.T) {
			got = awaitContainer(context.Background(), &scriptedEngine{answers: answers}, "id")
		})
		Expect(got).To(Equal(want))
	},
		Entry("a success with code 0",
			End{OK: true, Text: "exited with code 0", Exit: &record.Exit{}}, running, exited(0)),
		Entry("SIGTERM with code 143",
			End{Terminated: true, Text: "exited with code 143", Exit: &record.Exit{Code: 143}}, exited(143)),
		Entry("a removal", End{Text: "went away with its container"}, inspection{err: workloads.ErrNoContainer}),
		Entry("the engine's doing if that is shutting down", lost, inspection{stopping: true}),
		Entry("the engine's doing if that was down just before", lost, running, engineDown, exited(137)),
		Entry("its own if it outlived a restart of the engine",
			End{Text: "exited with code 1", Exit: &record.Exit{Code: 1}}, engineDown, running, exited(1)),
		Entry("an out-of-memory kill even if the engine was down",
			End{OOM: true, Text: "exited with code 137", Exit: &record.Exit{Code: 137}}, engineDown, outOfMemory),
	)
})

var _ = DescribeTable("the ends of a program on the host", func(exits []keeper.Exit, want []End) {
	reported := make(chan keeper.Exit, len(exits))
	for _, exit := range exits {
		reported <- exit
	}
	close(reported)
	ended := make(chan End)
	go forwardExits(reported, ended, 1<<30)
	var got []End
	for end := range ended {
		got = append(got, end)
	}
	Expect(got).To(Equal(want))
},
	Entry("are one when it exits", []keeper.Exit{{}},
		[]End{{OK: true, Text: "exited with code 0", Exit: &record.Exit{}}}),
	Entry("are one when its keeper is killed", nil, []End{{Text: "lost its keeper"}}),
	Entry("are two when it outgrows its limit", []keeper.Exit{{Bytes: 2 << 30}, {Signal: "SIGTERM"}}, []End{
		{OverLimit: true, Text: "had grown to 2 GiB, over its limit of 1 GiB, and gpusoak stopped it"},
		{Terminated: true, Text: "was ended by SIGTERM", Exit: &record.Exit{Signal: "SIGTERM"}},
	}),
)

var _ = DescribeTable("a file name", func(name, pattern string) {
	Expect(FileName(name)).To(MatchRegexp(pattern))
},
	Entry("is a safe name unchanged", "dcgm-exporter_4.2", `^dcgm-exporter_4\.2$`),
	Entry("cannot leave its directory", "../a/b", `^_a_b_[0-9a-f]{8}$`),
	Entry("has only ASCII", "é b", `^__b_[0-9a-f]{8}$`),
	Entry("is short", strings.Repeat("x", 300), `^x{60}_[0-9a-f]{8}$`),
)
