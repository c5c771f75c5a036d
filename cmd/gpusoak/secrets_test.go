package main_test

import (
	"io"
	"io/fs"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = It("uses the secrets in URLs, records none, and resumes once it has them again", slow, func() {
	var admitted atomic.Int64
	page := serve(func(w http.ResponseWriter, request *http.Request) {
		_, password, _ := request.BasicAuth()
		if password == "open@sesame1" && request.URL.Query().Get("token") == "sesame2" {
			admitted.Add(1)
			_, _ = io.WriteString(w, "up 1\n")
		}
	})
	page = strings.Replace(page, "://", "://me:open@sesame1@", 1) + "/metrics?token=sesame2"
	args := []string{
		"--scrape", page, "--pprof", page, "--",
		"sh", "-c", `echo "$0" "$1"; sleep 600`, "db://me:open/sesame3@127.0.0.1:1/a", "/hook?api_key=sesame4",
	}
	run := keepWatching(args...)
	dir := run.dir()
	Eventually(admitted.Load).Should(BeNumerically(">", 1))
	run.stop()

	alone := invoke("watch", "--resume", dir)
	Expect(alone.stderr()).To(ContainSubstring("repeat the command that began the run"))
	before := admitted.Load()
	again := keepWatching(slices.Concat([]string{"--resume", dir}, args)...)
	await(again, func() (int64, error) { return admitted.Load(), nil }, BeNumerically(">", before+1))
	again.Terminate()

	for _, each := range []*invocation{run, alone, again} {
		Expect(each.stderr() + each.stdout()).NotTo(ContainSubstring("sesame"))
	}
	Expect(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			Expect(readPlain(path)).NotTo(ContainSubstring("sesame"), path)
		}
		return err
	})).To(Succeed())
	Expect(readPlain(filepath.Join(dir, "logs", "sleep.log"))).To(ContainSubstring("db://***@127.0.0.1:1/a"))
})
