package agentlog_test

import (
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/redact"
	"github.com/gpusoak/gpusoak/harness/internal/run/agentlog"
)

var _ = Describe("a log", func() {
	var path string
	var log *agentlog.Log

	BeforeEach(func() {
		path = filepath.Join(GinkgoT().TempDir(), "agent.log")
		var err error
		log, err = agentlog.Create(path, redact.Set{"open-sesame"})
		Expect(err).NotTo(HaveOccurred())
	})

	DescribeTable("masks a secret however the writes split it", func(separator string) {
		random := rand.New(rand.NewPCG(1, 2))
		text := strings.Repeat("say open-sesame"+separator, 30_000)
		for rest := text; rest != ""; {
			n := min(len(rest), 1+random.IntN(700))
			Expect(io.WriteString(log, rest[:n])).To(Equal(n))
			rest = rest[n:]
		}
		Expect(log.Close()).To(Succeed())
		stored, err := os.ReadFile(path)
		Expect(err).NotTo(HaveOccurred())
		Expect(strings.Count(string(stored), "say ***"+separator)).To(Equal(30_000))
	}, Entry("in lines", "\n"), Entry("in output without line ends", " "))

	It("keeps only the latest few MiB", func() {
		for range 30 {
			Expect(io.WriteString(log, strings.Repeat(strings.Repeat("x", 1023)+"\n", 1024))).To(Equal(1 << 20))
		}
		Expect(io.WriteString(log, "last words\n\n")).To(BeNumerically(">", 0))
		var total int64
		names, _ := filepath.Glob(path + "*")
		for _, name := range names {
			info, err := os.Stat(name)
			Expect(err).NotTo(HaveOccurred())
			total += info.Size()
		}
		Expect(total).To(BeNumerically("~", 6<<20, 2<<20))
		Expect(os.ReadFile(path)).To(HaveSuffix("last words\n\n"))
	})

	It("is followed by whole lines, and from the start when it is replaced", func() {
		follower := agentlog.Follower{Path: path}
		Expect(os.WriteFile(path, []byte("one\ntw"), 0o644)).To(Succeed())
		Expect(follower.Next()).To(BeEquivalentTo("one\n"))
		Expect(os.WriteFile(path, []byte("one\ntwo\n"), 0o644)).To(Succeed())
		Expect(follower.Next()).To(BeEquivalentTo("two\n"))
		Expect(os.WriteFile(path, []byte("new\n"), 0o644)).To(Succeed())
		Expect(follower.Next()).To(BeEquivalentTo("new\n"))
	})

	It("is followed without a loss when it is full and a new file begins", func() {
		follower := agentlog.Follower{Path: path}
		var read int
		for range 6 {
			for range 3 {
				Expect(io.WriteString(log, strings.Repeat("a line\n", 60_000))).To(BeNumerically(">", 0))
			}
			Expect(io.WriteString(log, "one more\n")).To(BeNumerically(">", 0))
			lines, err := follower.Next()
			Expect(err).NotTo(HaveOccurred())
			read += strings.Count(string(lines), "\n")
		}
		Expect(path + ".1").To(BeARegularFile())
		Expect(read).To(Equal(6 * 180_001))
	})

	It("that is shared has no file until it is written to, and adds to one that is there", func() {
		shared := &agentlog.Shared{Path: path + ".shared", Secrets: redact.Set{"open-sesame"}}
		Expect(shared.Path).NotTo(BeAnExistingFile())
		Expect(io.WriteString(shared, "one\n")).To(Equal(4))
		Expect(io.WriteString(shared, "open-sesame\n")).To(Equal(12))
		Expect(os.ReadFile(shared.Path)).To(BeEquivalentTo("one\n***\n"))
	})
})
