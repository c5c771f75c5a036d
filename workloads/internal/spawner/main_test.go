package spawner_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/gpusoak/gpusoak/workloads/internal/spawner"
)

const (
	banner = "[HAMI-core Msg(7:1:libvgpu.c:871)]: Initializing.....\n"
	// floodLines are 20 MB, which is far more than a pipe and the spawner's queue hold.
	floodLines = 200_000
)

// A spawner runs its own executable, which here is the suite's. These are what that can be as a child.
var children = map[string]func(){
	"halves": func() {
		for i := range 200 {
			fmt.Fprintf(os.Stdout, "out %d", i)
			fmt.Fprintf(os.Stderr, "err %d", i)
			fmt.Fprintln(os.Stdout, " end")
			fmt.Fprintln(os.Stderr, " end")
		}
	},
	"overlong": func() { fmt.Print("first\n", strings.Repeat("x", 100_000), "\nlast") },
	"flood": func() {
		fmt.Fprint(os.Stderr, strings.Repeat(strings.Repeat("x", 99)+"\n", floodLines))
		_ = os.WriteFile(os.Getenv("DONE"), nil, 0o644)
	},
	"panic": func() {
		fmt.Fprint(os.Stderr, strings.Repeat(banner, 5000))
		panic("the cause")
	},
	"killed": func() {
		fmt.Fprint(os.Stderr, banner)
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	},
}

func init() {
	if child := children[os.Args[len(os.Args)-1]]; child != nil {
		child()
		os.Exit(0)
	}
}

// gatedLog takes no output while its gate is locked.
type gatedLog struct {
	gate sync.Mutex
	io.Writer
}

func (l *gatedLog) Write(lines []byte) (int, error) {
	l.gate.Lock()
	defer l.gate.Unlock()
	return l.Writer.Write(lines)
}

var _ = Describe("a spawner", func() {
	var client *spawner.Client
	var output *gbytes.Buffer
	var log *gatedLog

	BeforeEach(func() {
		ours, theirs := net.Pipe()
		output = gbytes.NewBuffer()
		log = &gatedLog{Writer: output}
		client = spawner.Connect(ours, log)
		ended := make(chan error, 1)
		go func() { ended <- spawner.Main(theirs) }()
		DeferCleanup(func() {
			client.Close()
			Expect(<-ended).To(Succeed())
		})
	})
	start := func(request spawner.Request) <-chan spawner.Exit {
		exited := make(chan spawner.Exit, 1)
		client.Start(request, func(exit spawner.Exit) { exited <- exit })
		return exited
	}
	relay := func(child string) <-chan spawner.Exit {
		return start(spawner.Request{Args: []string{child}, Relay: true})
	}
	lines := func() []string { return strings.Split(strings.TrimSuffix(string(output.Contents()), "\n"), "\n") }

	It("relays whole lines of both streams of several children, all before their exits", func() {
		for _, exited := range []<-chan spawner.Exit{relay("halves"), relay("halves")} {
			Expect((<-exited).Err()).To(Succeed())
		}
		Expect(lines()).To(And(HaveLen(800), HaveEach(MatchRegexp(`^(out|err) \d+ end$`))))
	})

	It("relays nothing unless asked to, and makes the directories that it is given", func() {
		dir := filepath.Join(GinkgoT().TempDir(), "a", "b")
		<-start(spawner.Request{Args: []string{"halves"}, Dirs: []string{dir}})
		Expect(output.Contents()).To(BeEmpty())
		Expect(dir).To(BeADirectory())
	})

	It("drops an overlong line whole, and ends the last", func() {
		<-relay("overlong")
		Expect(lines()).To(ConsistOf("first", "last", HaveSuffix("lines dropped: 1")))
	})

	It("lets a chatty child finish while the log takes nothing, and counts what it drops", func() {
		log.gate.Lock()
		done := filepath.Join(GinkgoT().TempDir(), "done")
		exited := start(spawner.Request{Args: []string{"flood"}, Env: []string{"DONE=" + done}, Relay: true})
		Eventually(done, "30s").Should(BeARegularFile())
		log.gate.Unlock()
		Expect((<-exited).Err()).To(Succeed())

		var kept, dropped int
		for _, line := range lines() {
			var count int
			if _, number, isNote := strings.Cut(line, "lines dropped: "); isNote {
				Expect(fmt.Sscan(number, &count)).To(Equal(1))
				dropped += count
			} else {
				kept++
			}
		}
		Expect(kept + dropped).To(Equal(floodLines))
		Expect(kept).To(BeNumerically("<", floodLines/10))
	})

	DescribeTable("quotes the cause of an end, and not a library's banner", func(child, text string) {
		Expect((<-relay(child)).Err()).To(MatchError(text))
	},
		Entry(nil, "panic", "panic: the cause"),
		Entry(nil, "killed", "ended by SIGKILL"),
	)
})
