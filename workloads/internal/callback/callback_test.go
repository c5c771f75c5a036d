package callback_test

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/workloads/internal/callback"
)

func TestCallback(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "callback")
}

var _ = Describe("a listener", func() {
	var listener *callback.Listener

	BeforeEach(func() {
		// The path of a socket must be short, which a spec's own directory may not be.
		dir, err := os.MkdirTemp("/tmp", "callback")
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(os.RemoveAll, dir)
		listener, err = callback.Listen(filepath.Join(dir, "socket"))
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(listener.Close)
	})

	dialAndSend := func(ticket, text string) {
		GinkgoHelper()
		conn, err := callback.Dial(ticket)
		Expect(err).NotTo(HaveOccurred())
		Expect(io.WriteString(conn, text)).To(Equal(len(text)))
		Expect(conn.Close()).To(Succeed())
	}

	It("hands each call, with the caller's PID, to the holder of its ticket", func() {
		firstTicket, firstCalls, firstDone := listener.Expect()
		defer firstDone()
		secondTicket, secondCalls, secondDone := listener.Expect()
		defer secondDone()

		dialAndSend(secondTicket, "second")
		dialAndSend(firstTicket, "first")

		for text, calls := range map[string]<-chan callback.Call{"first": firstCalls, "second": secondCalls} {
			call := <-calls
			DeferCleanup(call.Conn.Close)
			Expect(call.PID).To(Equal(os.Getpid()))
			Expect(io.ReadAll(call.Conn)).To(BeEquivalentTo(text))
		}
	})

	It("hangs up on a ticket that is no longer expected", func() {
		ticket, calls, done := listener.Expect()
		done()

		conn, err := callback.Dial(ticket)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(conn.Close)

		Expect(io.ReadAll(conn)).To(BeEmpty())
		Expect(calls).To(BeEmpty())
	})

	It("is not dialled without a ticket", func() {
		Expect(callback.Dial("hello")).Error().To(MatchError("this command is for gpusoak's own use"))
	})
})
