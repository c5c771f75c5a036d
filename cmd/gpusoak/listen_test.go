package main_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = It("keeps its descriptors, and serves a scrape, however many clients hang on to --listen", slow, func() {
	address := freeAddress()
	run := keepWatching("--listen", address, "--", "sleep", "600")
	run.dir()
	// They say nothing, stop within a request or its body, or idle after one.
	openings := []string{
		"",
		"GET /metrics HTTP/1.1\r\n",
		"GET /metrics HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n",
		"GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n",
	}
	for i := range 600 {
		conn, err := net.Dial("tcp", address)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(conn.Close)
		_, _ = io.WriteString(conn, openings[i%len(openings)]) // it may have been closed already
	}

	// The server takes connections in order, so by its answer it has seen all the others.
	page, err := http.Get("http://" + address + "/metrics")
	Expect(err).NotTo(HaveOccurred())
	defer page.Body.Close()
	Expect(io.ReadAll(page.Body)).To(ContainSubstring("gpusoak_elapsed_seconds"))
	descriptors, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", run.Command.Process.Pid))
	Expect(err).NotTo(HaveOccurred())
	Expect(len(descriptors)).To(BeNumerically("<", 128))
})
