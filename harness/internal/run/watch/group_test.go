package watch_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/harness/internal/run/fake"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
	"github.com/gpusoak/gpusoak/harness/internal/run/systemd"
	"github.com/gpusoak/gpusoak/harness/internal/run/watch"
	"github.com/gpusoak/gpusoak/scenarios"
)

const unitPath = "/system.slice/exporter.service"

var (
	byService = scenarios.Agent{Name: "agent", Service: "exporter", AllowRestarts: true}
	byCgroup  = scenarios.Agent{Name: "agent", Cgroup: unitPath, AllowRestarts: true}
)

// service is a node with one cgroup, which has attachedPID. Its systemd answers once it is given a unit.
type service struct {
	*node
	named []string // the paths that a search by name finds

	mu       sync.Mutex
	pids     []int
	kills    proc.Kills
	unit     *systemd.Unit
	stopping bool
}

func newService() *service {
	s := &service{node: newNode(), pids: []int{attachedPID}, kills: proc.Kills{Inode: 1}}
	s.edges.Groups = s
	s.edges.Systemd = s
	return s
}

func (s *service) change(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// spawn starts a process in the group.
func (s *service) spawn(pid, parent int, command string, changes ...func(*fake.Process)) {
	s.proc.Spawn(pid, parent, command, changes...)
	s.change(func() { s.pids = append(s.pids, pid) })
}

func (s *service) setUnit(state string, mainPID int, invocation string) {
	unit := systemd.Unit{Known: true, State: state, Cgroup: unitPath, MainPID: mainPID, Invocation: invocation}
	s.change(func() { s.unit = &unit })
}

func (s *service) Group(string) (watch.Group, error) { return s, nil }

func (s *service) GroupsNamed(string) []string { return slices.Clone(s.named) }

func (*service) Path() string { return unitPath }

func (s *service) PIDs() (pids []int, err error) {
	s.change(func() { pids = slices.Sorted(slices.Values(s.pids)) })
	return slices.DeleteFunc(pids, func(pid int) bool {
		stat, err := s.proc.Stat(pid)
		return err != nil || stat.Dead()
	}), nil
}

func (s *service) MemoryOf(pid int) (watch.Cgroup, bool) {
	memory, _ := s.proc.Cgroup(pid)
	pids, _ := s.PIDs()
	return memory, slices.Contains(pids, pid)
}

func (s *service) Kills() (kills proc.Kills) {
	s.change(func() { kills = s.kills })
	return kills
}

func (s *service) Unit(context.Context, string) (systemd.Unit, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unit == nil {
		return systemd.Unit{}, errors.New("no systemd")
	}
	return *s.unit, nil
}

func (s *service) ShuttingDown(context.Context) (stopping bool) {
	s.change(func() { stopping = s.stopping })
	return stopping
}

func (s *service) processes() int { return s.watcher.Levels()[0].Processes }

func asFork(p *fake.Process) { p.Forked = true }

const terminated, killed = int(syscall.SIGTERM), int(syscall.SIGKILL)

var _ = Describe("an agent that is a cgroup", func() {
	bubble.It("has its orphans and zombies, and neither gpusoak's family nor children in other groups", func() {
		s := newService()
		s.spawn(11, fake.InitPID, "orphan")
		s.spawn(30, fake.InitPID, "sh")
		s.spawn(fake.SelfPID, 30, "gpusoak")
		s.start(byCgroup)
		bubble.Until(1.5)
		s.spawn(31, fake.SelfPID, "observer")
		s.spawn(12, fake.InitPID, "later orphan")
		s.spawn(13, attachedPID, "unreaped", becomeZombie)
		s.proc.Spawn(14, attachedPID, "login")
		s.stopAt(3.5)
		Expect(s.recordedPIDs()).To(ConsistOf(attachedPID, 11, 12, 13))
		Expect(s.eventsAfterStart()).To(BeEmpty())
	})

	bubble.It("lets go of a process that is moved out, and of how its children end", func() {
		s := newService()
		events := s.hearEvents()
		s.spawn(11, attachedPID, "login")
		s.start(byCgroup)
		bubble.Until(1.5)
		Expect(s.processes()).To(Equal(2))
		s.change(func() { s.pids = []int{attachedPID} })
		s.proc.Spawn(12, 11, "shell")
		events <- proc.Event{PID: 12, Parent: 11}
		bubble.Until(3.5)
		Expect(s.processes()).To(Equal(1))
		s.proc.Exit(12)
		events <- proc.Event{PID: 12, Status: segmentationFault}
		s.stopAt(5.5)
		Expect(s.exits()).To(BeEmpty())
	})

	DescribeTable("is restarted when its main process is, while an orphan is still counted",
		func(arrange func(*service) (mainPID int)) {
			bubble.Run(func() {
				s := newService()
				mainPID := arrange(s)
				s.start(byCgroup)
				bubble.Until(1.5)
				s.proc.ExitWith(mainPID, terminated)
				bubble.Until(3.5)
				s.spawn(40, fake.InitPID, "launcher")
				bubble.Until(4.5)
				s.proc.Run(40, func(p *fake.Process) { p.Name, p.Command = "exporter", "exporter" })
				bubble.Until(6.5)
				Expect(s.processes()).To(Equal(2))
				s.stopAt(7)
				Expect(s.eventsAfterStart()).To(HaveExactElements(
					MatchRegexp(`agent-exited agent: ended \(PID %d\)`, mainPID),
					HaveSuffix("agent-restarted agent: is PID 40")))
			})
		},
		Entry("that is younger", func(s *service) int {
			s.spawn(11, fake.InitPID, "orphan")
			return attachedPID
		}),
		Entry("that is an older fork", func(s *service) int {
			s.proc.Run(attachedPID, asFork)
			s.spawn(11, fake.InitPID, "exporter")
			return 11
		}),
		Entry("that is older, and cannot be told from it", func(s *service) int {
			s.proc.Spawn(attachedPID, fake.InitPID, "orphan")
			s.spawn(11, fake.InitPID, "exporter")
			return 11
		}),
	)

	bubble.It("does not take a brief command, or an orphan's child, for its next life", func() {
		s := newService()
		s.spawn(11, fake.InitPID, "orphan")
		s.start(byCgroup)
		bubble.Until(0.5)
		s.proc.ExitWith(attachedPID, terminated)
		s.spawn(12, 11, "worker")
		s.spawn(13, fake.InitPID, "clean-up")
		bubble.At(1.1, func() { s.proc.Exit(13) })
		s.stopAt(5)
		Expect(s.eventsAfterStart()).To(HaveExactElements("1 agent-exited agent: ended (PID 10)"))
	})

	bubble.It("has not ended when it goes into the background as it starts", func() {
		s := newService()
		s.start(byCgroup)
		bubble.Until(0.5)
		s.spawn(11, attachedPID, "exporter", asFork)
		bubble.Until(1.5)
		s.proc.ExitWith(attachedPID, 0)
		bubble.Until(3.5)
		s.proc.ExitWith(11, terminated)
		s.stopAt(5)
		Expect(s.eventsAfterStart()).To(HaveExactElements("4 agent-exited agent: ended (PID 11)"))
	})

	DescribeTable("counts kills for lack of memory", func(status int, after proc.Kills, want int) {
		bubble.Run(func() {
			s := newService()
			s.hearEvents()
			s.kills = proc.Kills{Own: 2, Inode: 1, Around: 5}
			s.spawn(11, attachedPID, "worker")
			s.start(byCgroup)
			bubble.Until(1.5)
			s.proc.ExitWith(11, status)
			s.change(func() { s.kills = after })
			s.stopAt(6)
			Expect(s.eventsAfterStart()).To(HaveLen(want))
			Expect(fake.All[record.Event](s.record)[1:]).NotTo(ContainElement(Not(HaveField("Kind", record.AgentOOM))))
		})
	},
		Entry("by its own count", killed, proc.Kills{Own: 3, Inode: 1, Around: 6}, 1),
		Entry("but not a neighbour's", killed, proc.Kills{Own: 2, Inode: 1, Around: 6}, 0),
		Entry("when it is removed with that count", killed, proc.Kills{Own: proc.Unknown, Around: 6}, 1),
		Entry("when it has been made again", killed, proc.Kills{Inode: 2, Around: 6}, 1),
		Entry("but not a SIGKILL when nothing lacked memory", killed, proc.Kills{Inode: 2, Around: 5}, 0),
		Entry("nor a neighbour's during a restart in order", terminated, proc.Kills{Inode: 2, Around: 6}, 0),
	)

	It("is narrowed by a pattern, and is refused beside one that shares its processes", func() {
		s := newService()
		s.proc.Spawn(20, fake.InitPID, "exporter --elsewhere")
		Expect(s.find(scenarios.Agent{Name: "agent", Cgroup: unitPath, Match: "exporter"})).To(Succeed())
		Expect(s.watcher.Agents()).To(HaveExactElements(HaveField("Command", "exporter")))
		Expect(s.find(byCgroup, byCgroup)).To(MatchError(ContainSubstring("has processes in common")))
	})
})

var _ = Describe("an agent that is a systemd unit", func() {
	DescribeTable("begins each life with systemd's main process", func(spec scenarios.Agent) {
		bubble.Run(func() {
			s := newService()
			s.spawn(11, fake.InitPID, "exporter")
			s.setUnit("active", 11, "first")
			s.start(spec)
			bubble.Until(1.5)
			s.proc.ExitWith(11, terminated)
			s.spawn(12, fake.InitPID, "prepare")
			s.setUnit("activating", 0, "second")
			bubble.Until(4.5)
			s.proc.Exit(12)
			s.spawn(13, fake.InitPID, "exporter")
			s.setUnit("active", 13, "second")
			s.stopAt(7)
			Expect(s.record.Events()).To(HaveExactElements("0 agent-started agent: is PID 11",
				"2 agent-exited agent: ended (PID 11)", "5 agent-restarted agent: is PID 13"))
			Expect(s.recordedPIDs()).To(ConsistOf(attachedPID, 11, 13))
		})
	}, Entry("by its name", byService), Entry("by its cgroup", byCgroup))

	bubble.It("is not restarted by a reload that replaces that process", func() {
		s := newService()
		s.setUnit("active", attachedPID, "first")
		s.start(byService)
		bubble.Until(1.5)
		s.spawn(11, fake.InitPID, "exporter")
		s.setUnit("active", 11, "first")
		s.proc.ExitWith(attachedPID, 0)
		bubble.Until(3.5)
		Expect(s.processes()).To(Equal(1))
		s.stopAt(4)
		heir := And(HaveField("PID", 11), HaveField("Heir", true))
		Expect(fake.All[record.Process](s.record)).To(ContainElement(heir))
		Expect(s.eventsAfterStart()).To(BeEmpty())
	})

	bubble.It("is not blamed for stopping as the machine goes down", func() {
		s := newService()
		s.setUnit("active", attachedPID, "first")
		s.stopping = true
		s.start(byService)
		bubble.Until(1.5)
		s.proc.ExitWith(attachedPID, terminated)
		s.stopAt(3)
		Expect(s.eventsAfterStart()).To(HaveExactElements("2 agent-lost agent: was stopped as the machine went down"))
	})

	DescribeTable("is looked for", func(unit *systemd.Unit, named []string, want OmegaMatcher) {
		s := newService()
		s.unit = unit
		s.named = named
		Expect(s.find(byService)).To(want)
	},
		Entry("among the cgroups without systemd", nil, []string{unitPath}, Succeed()),
		Entry("among users' units", &systemd.Unit{}, []string{"/user@7.service/a", "/machine/a"}, Succeed()),
		Entry("in vain without either", nil, nil, MatchError(ContainSubstring("systemd cannot be asked"))),
		Entry("in vain if unknown", &systemd.Unit{}, nil, MatchError(ContainSubstring("no unit exporter.service"))),
		Entry("in vain if there are two", nil, []string{"/a", "/b"}, MatchError(HaveSuffix("--cgroup, /a or /b"))),
		Entry("in vain if stopped", &systemd.Unit{Known: true, State: "failed"}, nil,
			MatchError(HaveSuffix("is not running (it is failed)"))),
		Entry("in vain if only orphans are left", &systemd.Unit{Known: true, State: "inactive", Cgroup: unitPath}, nil,
			MatchError(HaveSuffix("is not running (it is inactive)"))),
	)
})
