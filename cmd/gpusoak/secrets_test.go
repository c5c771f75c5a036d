package main_test

import (
	"io"
	"io/fs"
	"net/http"
	"os"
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
	expectNowhereIn(dir, "sesame")
	Expect(readPlain(filepath.Join(dir, "logs", "sleep.log"))).To(ContainSubstring("db://***@127.0.0.1:1/a"))
})

var _ = It("logs in to a page with a token that rotates, records none, and resumes alone", slow, func() {
	var token atomic.Value
	var admitted atomic.Int64
	page := serve(func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") != token.Load() {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		admitted.Add(1)
		_, _ = io.WriteString(w, "up 1\n")
	})
	file := writeFile("token", "sesame-one\n")
	token.Store("Bearer sesame-two")
	run := keepWatching("--scrape", page, "--scrape-bearer-token-file", file, "--name", "shows", "--",
		"sh", "-c", `cat "$0"; sleep 600`, file)
	dir := run.dir()
	Eventually(run.Err.Contents).Should(ContainSubstring("refused the token: check bearer_token_file"))
	Eventually(readPlain).WithArguments(filepath.Join(dir, "logs", "shows.log")).Should(BeEquivalentTo("***\n"))
	Expect(os.WriteFile(file, []byte("sesame-two"), 0o600)).To(Succeed())
	Eventually(admitted.Load).Should(BeNumerically(">", 0))
	run.stop()

	before := admitted.Load()
	again := invoke("watch", "--resume", dir)
	await(again, func() (int64, error) { return admitted.Load(), nil }, BeNumerically(">", before))
	again.Terminate()
	Expect(run.stderr() + run.stdout() + again.stderr() + again.stdout()).NotTo(ContainSubstring("sesame"))
	expectNowhereIn(dir, "sesame")
})

func expectNowhereIn(dir, secret string) {
	GinkgoHelper()
	Expect(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			Expect(readPlain(path)).NotTo(ContainSubstring(secret), path)
		}
		return err
	})).To(Succeed())
}
