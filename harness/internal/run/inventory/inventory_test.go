package inventory_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/harness/internal/run/inventory"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
)

func TestInventory(t *testing.T) { bubble.RunSpecs(t, "inventory") }

const mib = 1 << 20

// subject takes inventories of real processes as one agent, on a virtual clock.
type subject struct {
	*inventory.Inventory
	pids []int
	rows []record.Row
	// pause comes before each inventory.
	pause time.Duration
}

func newSubject(config inventory.Config, pids ...int) *subject {
	s := &subject{pids: pids, pause: time.Minute}
	config.Proc = proc.System
	config.Owner = func(pid int) (int, bool) { return 0, pid == pids[0] }
	config.Mask = func(name string) string { return strings.ReplaceAll(name, "hunter2", "***") }
	config.Append = func(row record.Row) { s.rows = append(s.rows, row) }
	config.Failed = func(_ int, what string, err error) { Expect(err).NotTo(HaveOccurred(), what) }
	s.Inventory = inventory.New(config, 1)
	return s
}

// take waits until every reading is due, and gives the latest holding.
func (s *subject) take() (latest record.Holding) {
	time.Sleep(s.pause)
	var tree inventory.Tree
	for i, pid := range s.pids {
		stat, err := proc.System.Stat(pid)
		Expect(err).NotTo(HaveOccurred())
		handle, err := proc.System.Open(stat)
		Expect(err).NotTo(HaveOccurred())
		usage, err := handle.Read(make([]byte, 64<<10))
		Expect(err).NotTo(HaveOccurred())
		handle.Close()
		tree.Processes = append(tree.Processes, inventory.Process{ID: i + 1, Usage: usage})
	}
	s.Take([]inventory.Tree{tree})
	for _, row := range s.rows {
		if row.Holding != nil {
			latest = *row.Holding
		}
	}
	return latest
}

func filesOf(h record.Holding) []record.Share { return append(h.MemoryFiles, h.DiskFiles...) }

func newMemfd(name string, bytes int) *os.File {
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	Expect(err).NotTo(HaveOccurred())
	file := os.NewFile(uintptr(fd), name)
	Expect(file.Write(make([]byte, bytes))).To(Equal(bytes))
	return file
}

var _ = Describe("an inventory of this process", func() {
	bubble.It("follows a memfd until it is closed, and counts its mapped pages once", func() {
		s := newSubject(inventory.Config{}, os.Getpid())
		file := newMemfd("spool-hunter2", 4*mib)
		defer file.Close()
		mapped, err := unix.Mmap(int(file.Fd()), 0, 4*mib, unix.PROT_READ, unix.MAP_SHARED|unix.MAP_POPULATE)
		Expect(err).NotTo(HaveOccurred())
		anonymous, err := unix.Mmap(-1, 0, mib, unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_ANON|unix.MAP_POPULATE)
		Expect(err).NotTo(HaveOccurred())

		holding := s.take()
		Expect(holding.MemoryFiles).To(ContainElement(record.Share{Name: "memfd:spool-***", Amount: 4 * mib}))
		// Root sees the anonymous mapping as a file, and any other user as shared pages.
		Expect(*holding.Shared + record.Sum(holding.MemoryFiles)).To(BeNumerically("==", 5*mib))
		Expect(unix.Munmap(mapped)).To(Succeed())
		Expect(unix.Munmap(anonymous)).To(Succeed())
		file.Close()
		Expect(s.take().MemoryFiles).NotTo(ContainElement(HaveField("Name", "memfd:spool-***")))
	})

	bubble.It("follows a file that it writes through a rename until it is deleted, and none that it reads", func() {
		dir := GinkgoT().TempDir()
		Expect(os.WriteFile(dir+"/read", make([]byte, 100), 0o600)).To(Succeed())
		read, err := os.Open(dir + "/read")
		Expect(err).NotTo(HaveOccurred())
		defer read.Close()
		log, err := os.Create(dir + "/log")
		Expect(err).NotTo(HaveOccurred())
		s := newSubject(inventory.Config{}, os.Getpid())
		s.take()
		Expect(log.Write(make([]byte, 616))).To(Equal(616))
		log.Close()
		inDir := ContainElement(HaveField("Name", HavePrefix(dir)), new(record.Share))
		Expect(filesOf(s.take())).To(And(inDir, ContainElement(record.Share{Name: dir + "/log", Amount: 616})))
		Expect(os.Rename(dir+"/log", dir+"/log.1")).To(Succeed())
		Expect(filesOf(s.take())).To(ContainElement(record.Share{Name: dir + "/log.1", Amount: 616}))
		Expect(os.Remove(dir + "/log.1")).To(Succeed())
		Expect(filesOf(s.take())).NotTo(inDir)
	})

	bubble.It("counts a System V segment that it has detached", func() {
		id, err := unix.SysvShmGet(unix.IPC_PRIVATE, mib, 0o600)
		Expect(err).NotTo(HaveOccurred())
		defer func() { Expect(unix.SysvShmCtl(id, unix.IPC_RMID, nil)).Error().NotTo(HaveOccurred()) }()
		segment, err := unix.SysvShmAttach(id, 0, 0)
		Expect(err).NotTo(HaveOccurred())
		copy(segment, make([]byte, mib))
		Expect(unix.SysvShmDetach(segment)).To(Succeed())
		Expect(newSubject(inventory.Config{}, os.Getpid()).take().MemoryFiles).
			To(ContainElement(record.Share{Name: "System V shared memory", Amount: mib}))
	})

	It("hears of the files that it closes, and sums many by their directory", func() {
		closes, err := proc.ListenForCloses(func(pid int) (int, bool) { return 0, pid == os.Getpid() })
		if err != nil && os.Getenv("GPUSOAK_CI") == "" {
			Skip("hearing of closed files needs root: " + err.Error())
		}
		Expect(err).NotTo(HaveOccurred())
		defer closes.Close()
		dir := GinkgoT().TempDir()
		s := newSubject(inventory.Config{Closes: closes}, os.Getpid())
		s.pause = 0
		s.take()
		for i := range 10 {
			Expect(os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), make([]byte, 100), 0o600)).To(Succeed())
		}
		Eventually(func() []record.Share { return filesOf(s.take()) }, time.Minute).
			Should(ContainElement(record.Share{Name: "files in " + dir, Amount: 1000}))
	})

	bubble.It("knows it for a Go program", func() {
		Expect(newSubject(inventory.Config{}, os.Getpid()).take().Runtime).To(Equal("Go"))
	})

	bubble.It("finds the pages that it has freed lazily", func() {
		region, err := unix.Mmap(-1, 0, 32*mib, unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_POPULATE)
		Expect(err).NotTo(HaveOccurred())
		defer func() { Expect(unix.Munmap(region)).To(Succeed()) }()
		Expect(unix.Madvise(region, unix.MADV_FREE)).To(Succeed())
		Expect(newSubject(inventory.Config{}, os.Getpid()).take().Measured).
			To(HaveExactElements(HaveField("Copies", BeNumerically("~", 32<<10, 1<<10))))
	})
})

var _ = Describe("an inventory of a shell", func() {
	// start runs a script that prints a line when it is ready, and ends with its input.
	start := func(script string) (pids []int) {
		shell := exec.Command("sh", "-c", script)
		input, err := shell.StdinPipe()
		Expect(err).NotTo(HaveOccurred())
		output, err := shell.StdoutPipe()
		Expect(err).NotTo(HaveOccurred())
		Expect(shell.Start()).To(Succeed())
		DeferCleanup(func() {
			input.Close()
			_ = shell.Wait() // read fails at the end of its input
		})
		Expect(output.Read(make([]byte, 16))).To(BeNumerically(">", 0))
		pids = []int{shell.Process.Pid}
		for _, child := range proc.System.Descendants(shell.Process.Pid) {
			pids = append(pids, child.PID)
		}
		return pids
	}

	It("finds the pages that a fork shares with it", func() {
		pids := start(`text=$(head -c 8000000 /dev/zero | tr '\0' x); (echo; read line); true`)
		bubble.Run(func() {
			Expect(newSubject(inventory.Config{}, pids...).take().Measured).To(HaveExactElements(
				And(HaveField("Anonymous", BeNumerically(">", 7800)), HaveField("Copies", BeZero())),
				HaveField("Copies", BeNumerically(">", 7800)),
			))
		})
	})

	It("records its use of descriptors once that is over half of its limit", func() {
		pids := start(`ulimit -n 12; exec 3<&0 4<&0 5<&0 6<&0 7<&0; echo; read line`)
		bubble.Run(func() {
			s := newSubject(inventory.Config{}, pids...)
			s.take()
			Expect(s.rows[0].Ceiling).To(And(
				HaveField("Resource", record.OpenFiles),
				HaveField("Used", BeNumerically(">=", 8)),
				HaveField("Limit", int64(12)),
			))
		})
	})
})
