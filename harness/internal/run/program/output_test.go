package program

import (
	"io"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/run/agentlog"
)

var _ = Describe("the description of an end", func() {
	var path string

	BeforeEach(func() { path = filepath.Join(GinkgoT().TempDir(), "agent.log") })

	// life describes the end of a program that is launched now and writes these.
	life := func(writes ...string) string {
		running := Running{Log: path, launched: markLog(path)}
		log, err := agentlog.Create(path, nil)
		Expect(err).NotTo(HaveOccurred())
		for _, text := range writes {
			Expect(io.WriteString(log, text)).To(Equal(len(text)))
		}
		Expect(log.Close()).To(Succeed())
		return running.Describe(End{Text: "ended"})
	}

	It("quotes a cause that a long dump has pushed out of the log file", func() {
		life("first life\n")
		dump := strings.Repeat("\t"+strings.Repeat("/deep", 200)+"/main.go:9\n", 4200)
		Expect(life("panic: no GPU\n", dump, "\t/main.go:1\n")).To(Equal(`ended; it wrote "panic: no GPU"`))
		Expect(path + ".1").To(BeARegularFile())
	})

	It("does not quote an earlier launch", func() {
		Expect(life("panic: no GPU\n")).To(Equal(`ended; its last output was "panic: no GPU"`))
		Expect(life("started\n")).To(Equal(`ended; its last output was "started"`))
		Expect(life()).To(Equal("ended"))
	})
})
