package proc_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
)

var _ = Describe("a group", func() {
	version2 := files{
		"proc/self/mountinfo":                                "1 0 0:1 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n",
		"proc/7/cgroup":                                      "0::/s.slice/a.service/inner\n",
		"sys/fs/cgroup/cgroup.procs":                         "1\n",
		"sys/fs/cgroup/s.slice/cgroup.procs":                 "",
		"sys/fs/cgroup/s.slice/memory.events":                "oom_kill 5\n",
		"sys/fs/cgroup/s.slice/empty/cgroup.procs":           "0\n",
		"sys/fs/cgroup/s.slice/a.service/cgroup.procs":       "9\n",
		"sys/fs/cgroup/s.slice/a.service/memory.current":     "100\n",
		"sys/fs/cgroup/s.slice/a.service/memory.max":         "4096\n",
		"sys/fs/cgroup/s.slice/a.service/memory.events":      "oom_kill 2\n",
		"sys/fs/cgroup/s.slice/a.service/inner/cgroup.procs": "7\n",
	}
	const inMemory = "sys/fs/cgroup/memory/s.slice/a.service/"
	hybrid := files{
		"proc/self/mountinfo": "1 0 0:1 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n" +
			"2 0 0:2 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n",
		"proc/7/cgroup": "4:memory:/s.slice/a.service/inner\n0::/s.slice/a.service\n",
		"proc/vmstat":   "oom_kill 5\n",
		"sys/fs/cgroup/unified/s.slice/a.service/cgroup.procs": "9\n7\n",
		inMemory + "cgroup.procs":                              "9\n",
		inMemory + "memory.usage_in_bytes":                     "100\n",
		inMemory + "memory.limit_in_bytes":                     "4096\n",
		inMemory + "memory.oom_control":                        "oom_kill 1\n",
		inMemory + "inner/cgroup.procs":                        "7\n",
		inMemory + "inner/memory.oom_control":                  "oom_kill 1\n",
	}

	DescribeTable("has the processes, limit and kills of those below it too", func(machine files, name string) {
		fs := machine.fs()
		g, err := fs.Group(name)
		Expect(err).NotTo(HaveOccurred())
		Expect(g.Path()).To(Equal("/s.slice/a.service"))
		Expect(fs.GroupsNamed("a.service")).To(HaveExactElements(g.Path()))
		Expect(g.PIDs()).To(HaveExactElements(7, 9))
		Expect(g.Kills()).To(And(HaveField("Own", int64(2)), HaveField("Around", int64(5))))
		memory, isOwn := g.MemoryOf(7)
		Expect(isOwn).To(BeTrue())
		Expect(memory.Memory()).To(HaveField("Limit", int64(4096)))
		_, isOwn = g.MemoryOf(1)
		Expect(isOwn).To(BeFalse())
	},
		Entry(nil, version2, "/s.slice/a.service"),
		Entry(nil, version2, "s.slice/a.service/"),
		Entry(nil, version2, "/sys/fs/cgroup/s.slice/a.service"),
		Entry(nil, hybrid, "/s.slice/a.service"),
		Entry(nil, hybrid, "/sys/fs/cgroup/s.slice/a.service"),
		Entry(nil, hybrid, "/sys/fs/cgroup/memory/s.slice/a.service"),
		Entry(nil, hybrid, "/sys/fs/cgroup/unified/s.slice/a.service"),
	)

	It("that has no account of memory is under the limit of the one above it", func() {
		memory, err := version2.fs().Cgroup(7)
		Expect(err).NotTo(HaveOccurred())
		Expect(memory.Memory()).To(Equal(proc.CgroupMemory{Bytes: 100, Limit: 4096, OOMKills: 2}))
	})

	DescribeTable("is refused", func(machine files, name, why string) {
		Expect(machine.fs().Group(name)).Error().To(MatchError(ContainSubstring(why)))
	},
		Entry(nil, version2, "/", "root cgroup"),
		Entry(nil, version2, "/sys/fs/cgroup", "root cgroup"),
		Entry(nil, hybrid, "/sys/fs/cgroup/memory/", "root cgroup"),
		Entry(nil, version2, "/s.slice/empty", "has no process"),
		Entry(nil, version2, "/s.slice/absent", "there is no cgroup"),
		Entry(nil, version2, "/s.slice/cgroup.procs", "there is no cgroup"),
	)

	It("is found by either path where a container has only its subtree mounted", func() {
		fs := files{
			"proc/self/mountinfo":                 "1 0 0:1 /docker/c /sys/fs/cgroup/pids rw - cgroup cgroup rw,pids\n",
			"sys/fs/cgroup/pids/app/cgroup.procs": "7\n",
		}.fs()
		for _, name := range []string{"/app", "/docker/c/app"} {
			Expect(fs.Group(name)).To(WithTransform(proc.Group.Path, Equal("/docker/c/app")))
		}
	})
})
