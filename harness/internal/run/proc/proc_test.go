package proc_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
)

type files map[string]string

func (f files) write(root string) proc.FS {
	for name, text := range f {
		Expect(os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755)).To(Succeed())
		Expect(os.WriteFile(filepath.Join(root, name), []byte(text), 0o644)).To(Succeed())
	}
	return proc.FS(root)
}

func (f files) fs() proc.FS { return f.write(GinkgoT().TempDir()) }

func statLine(name, start string) string {
	return "7 (" + name + ") S 3 7 7 0 -1 0 0 0 0 0 20 30 0 0 20 0 4 0 " + start + " 1 1\n"
}

var _ = Describe("a process", func() {
	It("is read whatever its name holds", func() {
		Expect(files{"proc/7/stat": statLine("a) R (b", "99")}.fs().Stat(7)).To(
			Equal(proc.Stat{
				PID: 7, Parent: 3, Start: 99, Name: "a) R (b", State: 'S', Threads: 4, CPUMillis: 500,
				Group: 7, Session: 7, Size: 1,
			}))
	})

	It("has unknown, not zero, for what the kernel leaves out", func() {
		fs := files{
			"proc/7/stat":   statLine("a", "99"),
			"proc/7/status": "Name:\ta\nVmRSS:\t    2048 kB\nVmSwap:\t0 kB\n",
		}.fs()
		handle, err := fs.Open(proc.Stat{PID: 7, Start: 99})
		Expect(err).NotTo(HaveOccurred())
		defer handle.Close()
		usage, err := handle.Read(make([]byte, 4096))
		Expect(err).NotTo(HaveOccurred())
		Expect([]int64{usage.RSS, usage.Swap}).To(Equal([]int64{2048, 0}))
		Expect([]int64{usage.Anonymous, usage.Descriptors, usage.CPUNanos}).To(HaveEach(int64(proc.Unknown)))
	})

	It("has files that can be opened, until it is gone", func() {
		fs := files{"proc/7/comm": "a\n"}.fs()
		file, err := fs.File(7, "comm")
		Expect(err).NotTo(HaveOccurred())
		defer file.Close()
		Expect(io.ReadAll(file)).To(BeEquivalentTo("a\n"))
		Expect(fs.File(8, "comm")).Error().To(MatchError(proc.ErrGone))
	})

	It("is not mistaken for an earlier one with its PID", func() {
		root := GinkgoT().TempDir()
		fs := files{
			"proc/7/stat":   statLine("a", "99"),
			"proc/7/status": "",
			"proc/loadavg":  "0 0 0 1/1 900\n",
		}.write(root)
		table := fs.NewTable()
		Expect(table.New()).To(HaveLen(1))
		Expect(table.New()).To(BeEmpty())
		files{"proc/7/stat": statLine("b", "500"), "proc/loadavg": "0 0 0 1/1 8\n"}.write(root)
		Expect(table.New()).To(ConsistOf(HaveField("Name", "b")))
		Expect(fs.Open(proc.Stat{PID: 7, Start: 99})).Error().To(MatchError(proc.ErrGone))
	})

	It("is sampled for real, until it is gone", Label("slow"), func() {
		cmd := exec.Command("sleep", "600")
		Expect(cmd.Start()).To(Succeed())
		DeferCleanup(func() { _ = cmd.Process.Kill() })
		stat, err := proc.System.Stat(cmd.Process.Pid)
		Expect(err).NotTo(HaveOccurred())
		Expect(proc.System.Descendants(os.Getpid())).To(ContainElement(HaveField("PID", stat.PID)))
		handle, err := proc.System.Open(stat)
		Expect(err).NotTo(HaveOccurred())
		defer handle.Close()
		read := func() (proc.Usage, error) { return handle.Read(make([]byte, 64<<10)) }
		Eventually(read, time.Minute).Should(And(
			HaveField("RSS", BeNumerically(">", 100)),
			HaveField("Descriptors", BeNumerically(">=", 3)),
			HaveField("State", byte('S')),
		))

		var names []string
		collect := func(m proc.Mapping) { names = append(names, m.Name) }
		Expect(proc.System.Mappings(stat.PID, time.Now().Add(time.Minute), collect)).To(Succeed())
		Expect(names).To(ContainElement("[stack]"))
		Expect(proc.System.Mappings(stat.PID, time.Now(), func(proc.Mapping) {})).To(MatchError(proc.ErrDeadline))

		Expect(cmd.Process.Kill()).To(Succeed())
		Eventually(read, time.Minute).Should(Satisfy(proc.Usage.Dead))
		Expect(cmd.Wait()).NotTo(Succeed())
		Expect(read()).Error().To(MatchError(proc.ErrGone))
	})
})

var _ = Describe("this process", Label("slow"), func() {
	// hold starts a thread, which lives until the spec ends.
	hold := func() {
		locked := make(chan struct{})
		done := make(chan struct{})
		DeferCleanup(func() { close(done) })
		go func() {
			runtime.LockOSThread()
			close(locked)
			<-done
		}()
		<-locked
	}

	It("shows new memory, descriptors and threads at the very next reading", func() {
		stat, err := proc.System.Stat(os.Getpid())
		Expect(err).NotTo(HaveOccurred())
		handle, err := proc.System.Open(stat)
		Expect(err).NotTo(HaveOccurred())
		defer handle.Close()
		buffer := make([]byte, 64<<10)
		for range 12 {
			before, err := handle.Read(buffer)
			Expect(err).NotTo(HaveOccurred())
			const touched = unix.MAP_PRIVATE | unix.MAP_ANONYMOUS | unix.MAP_POPULATE
			block, err := unix.Mmap(-1, 0, 16<<20, unix.PROT_WRITE, touched)
			Expect(err).NotTo(HaveOccurred())
			DeferCleanup(unix.Munmap, block)
			for range 20 {
				copied, err := unix.Dup(0)
				Expect(err).NotTo(HaveOccurred())
				DeferCleanup(unix.Close, copied)
				hold()
			}
			earlier, _ := proc.System.Stat(stat.PID)
			after, err := handle.Read(buffer)
			Expect(err).NotTo(HaveOccurred())
			later, _ := proc.System.Stat(stat.PID)
			Expect(after.Anonymous - before.Anonymous).To(BeNumerically("~", 16<<10, 8<<10))
			Expect(after.RSS).To(Equal(after.Anonymous + after.File + after.Shared))
			// The Go runtime opens files, and starts and ends threads, of its own.
			Expect(after.Descriptors - before.Descriptors).To(BeNumerically("~", 20, 8))
			Expect(after.Threads).To(BeNumerically(">=", min(earlier.Threads, later.Threads)-4))
			Expect(after.Threads).To(BeNumerically("<=", max(earlier.Threads, later.Threads)+4))
			Expect(after.CPUNanos).To(BeNumerically(">", before.CPUNanos))
		}
	})

	It("has each new child found once, and no thread", func() {
		table := proc.System.NewTable()
		for scan := range 5 {
			child := exec.Command("sleep", "600")
			Expect(child.Start()).To(Succeed())
			DeferCleanup(func() {
				_ = child.Process.Kill()
				_ = child.Wait() // it says that the child was killed
			})
			for range 8 {
				hold()
			}
			found, err := table.New()
			Expect(err).NotTo(HaveOccurred())
			ours := slices.DeleteFunc(found, func(s proc.Stat) bool {
				// The first scan finds this process itself. A later one could find only its threads.
				isOurThread := scan > 0 && s.Name == "proc.test"
				return s.Parent != os.Getpid() && !isOurThread
			})
			Expect(ours).To(ConsistOf(HaveField("PID", child.Process.Pid)))
		}
	})
})

var _ = Describe("a cgroup", func() {
	id := strings.Repeat("ab", 32)
	memory := func(fs proc.FS) (proc.CgroupMemory, error) {
		cgroup, err := fs.Cgroup(7)
		if err != nil {
			return proc.CgroupMemory{}, err
		}
		return cgroup.Memory()
	}

	It("of version 2 has the tightest limit above it, and no inactive cache", func() {
		leaf := "sys/fs/cgroup/pod/docker-" + id + ".scope/"
		fs := files{
			"proc/7/cgroup":                "0::/pod/docker-" + id + ".scope\n",
			"proc/self/mountinfo":          "30 1 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n",
			leaf + "memory.current":        "5000\n",
			leaf + "memory.max":            "max\n",
			leaf + "memory.stat":           "anon 1\ninactive_file 1000\n",
			leaf + "memory.events":         "oom 5\noom_kill 2\n",
			"sys/fs/cgroup/pod/memory.max": "9000\n",
		}.fs()
		Expect(memory(fs)).To(Equal(proc.CgroupMemory{Bytes: 4000, Limit: 9000, OOMKills: 2}))
		Expect(fs.Container(7)).To(Equal(id))
	})

	It("of version 1 is found through a mount of a subtree, and may have no limit", func() {
		const leaf = "sys/fs/cgroup/memory/inner/"
		Expect(memory(files{
			"proc/7/cgroup": "4:cpu:/\n3:memory:/docker/inner\n0::/\n",
			"proc/self/mountinfo": "31 1 0:27 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n" +
				"32 1 0:28 /docker /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n",
			leaf + "memory.usage_in_bytes": "5000\n",
			leaf + "memory.limit_in_bytes": "9223372036854771712\n",
			leaf + "memory.stat":           "inactive_file 7\ntotal_inactive_file 500\n",
			leaf + "memory.oom_control":    "oom_kill_disable 0\noom_kill 1\n",
		}.fs())).To(Equal(proc.CgroupMemory{Bytes: 4500, OOMKills: 1}))
	})

	DescribeTable("is split into parts", func(cgroup, mount string, texts files, want proc.CgroupParts) {
		texts["proc/7/cgroup"] = cgroup
		texts["proc/self/mountinfo"] = "30 1 0:26 / /c rw - " + mount + "\n"
		texts["proc/meminfo"] = "Slab: 9 kB\nSReclaimable: 2 kB\n"
		group, err := texts.fs().Cgroup(7)
		Expect(err).NotTo(HaveOccurred())
		Expect(group.Parts()).To(Equal(want))
	},
		Entry("in version 2, without the kernel's caches", "0::/\n", "cgroup2 cgroup2 rw", files{
			"c/memory.current": "1000\n",
			"c/memory.stat": "anon 400\nkernel 150\nkernel_stack 10\nsock 30\nshmem 20\n" +
				"inactive_file 100\nactive_file 300\nslab_reclaimable 110\n",
		}, proc.CgroupParts{WorkingSet: 900, Anonymous: 400, Shared: 20, ActiveFile: 300, Kernel: 70}),
		Entry("in version 2 before it had a total for the kernel", "0::/\n", "cgroup2 cgroup2 rw", files{
			"c/memory.current": "1000\n",
			"c/memory.stat":    "kernel_stack 10\nsock 30\nslab_reclaimable 110\nslab_unreclaimable 5\n",
		}, proc.CgroupParts{WorkingSet: 1000, Kernel: 45}),
		Entry("in version 1, with the node's caches", "3:memory:/\n", "cgroup cgroup rw,memory", files{
			"c/memory.usage_in_bytes":      "1000\n",
			"c/memory.kmem.usage_in_bytes": "150\n",
			"c/memory.stat": "total_rss 400\ntotal_shmem 20\n" +
				"total_inactive_file 100\ntotal_active_file 300\n",
		}, proc.CgroupParts{
			WorkingSet: 900, Anonymous: 400, Shared: 20, ActiveFile: 300, Kernel: 150, NodeCaches: 2048,
		}),
	)

	It("of another pod is read through that pod's own mount", func() {
		Expect(memory(files{
			"proc/7/cgroup":                            "0::/../other\n",
			"proc/7/root/sys/fs/cgroup/cgroup.procs":   "7\n",
			"proc/7/root/sys/fs/cgroup/memory.current": "5\n",
		}.fs())).To(HaveField("Bytes", int64(5)))
	})

	It("outside this cgroup namespace is an error, not another group's figures", func() {
		Expect(memory(files{
			"proc/7/cgroup":                      "0::/../other\n",
			"proc/self/mountinfo":                "30 1 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n",
			"sys/fs/cgroup/other/memory.current": "1\n",
		}.fs())).Error().To(MatchError(ContainSubstring("not mounted here")))
	})
})
