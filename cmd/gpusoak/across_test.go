package main_test

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("commands over several runs", Ordered, ContinueOnFailure, func() {
	const hostile = "=cmd|<script>alert(\"x\")</script>\x1b[31m'&"
	var nights []string
	var matrix, named *invocation

	BeforeAll(func() {
		needsNamespaces()
		matrix = invoke("run", "driver-check", "--duration", "20s", "--runtime", "namespace", "--driver", "sim:565.77,570.172.08")
		named = watch("--name", hostile, "--", subject, "memory")
		var runs []*invocation
		for night, modes := range [][]string{nil, nil, nil, {"memory"}} {
			runs = append(runs, watch(append([]string{"--name", "monitor", "--agent-version", fmt.Sprint("1.", night/3), "--", subject}, modes...)...))
			runs[night].underWay() // a history is in order of start
		}
		for _, run := range runs {
			run.code()
			nights = append(nights, run.dir())
		}
	})

	It("gate an agent's release with compare, from run directories or results", func() {
		Expect(invoke("compare", nights[0], nights[1]).code()).To(Equal(0))
		worse := invoke("compare", filepath.Join(nights[0], "result.json"), nights[3])
		Expect(worse.code()).To(Equal(1))
		Expect(worse.stdout()).To(ContainSubstring("monitor leaks memory"))
		Expect(invoke("compare", nights[0], writeFile("other.json", "{}")).code()).To(Equal(2))
	})

	It("alarm in a history only when the newest run is worse, and mark the release", func() {
		Expect(invoke("history", nights[0], nights[1], nights[2]).code()).To(Equal(0))
		worse := invoke("history", nights[3], nights[0], nights[1], nights[2])
		Expect(worse.code()).To(Equal(1))
		Expect(worse.stdout()).To(ContainSubstring("1.1"))
	})

	It("open a bundle as they do its run", func() {
		archive := filepath.Join(newDir(), "run.tar.gz")
		Expect(invoke("bundle", nights[3], "--out", archive).code()).To(Equal(0))
		fromBundle, fromRun := invoke("report", archive, "--format", "json").printed(), invoke("report", nights[3], "--format", "json").printed()
		Expect(fromBundle.finding("leak memory").PerHour).To(Equal(fromRun.finding("leak memory").PerHour))
		Expect(fromBundle.Node.Host).NotTo(Equal(fromRun.Node.Host))
	})

	It("keep a hostile name as text, in every format and in file names", func() {
		Expect(named.result().finding("leak memory").Subject).To(Equal(hostile))
		Expect(named.stderr()).NotTo(ContainSubstring("\x1b"))
		Expect(os.ReadDir(filepath.Join(named.dir(), "logs"))).To(HaveLen(1))
		for _, format := range []string{"text", "markdown", "html", "junit", "csv"} {
			Expect(invoke("report", named.dir(), "--format", format).stdout()).To(And(ContainSubstring("alert"), Not(ContainSubstring("\x1b"))), format)
		}
		Expect(invoke("report", named.dir(), "--format", "html").stdout()).NotTo(ContainSubstring("<script>alert"))
		Expect(invoke("report", named.dir(), "--format", "csv").stdout()).NotTo(MatchRegexp(`,"?=cmd`))
		junit := invoke("report", named.dir(), "--format", "junit")
		junit.code()
		var err error
		for tokens := xml.NewDecoder(bytes.NewReader(junit.Out.Contents())); err == nil; {
			_, err = tokens.Token()
		}
		Expect(err).To(MatchError(io.EOF))
	})

	It("run a scenario over several drivers, and print the matrix", func() {
		Expect(matrix.code()).To(Equal(1))
		Expect(matrix.stdout()).To(MatchRegexp(`(?i)565\.77 570\.172\.08.* pid-namespace fail pass`))
		Expect(invoke("report", filepath.Join(matrix.dir(), "570.172.08")).code()).To(Equal(0))
	})
})

var _ = Describe("the manual's example scenarios", func() {
	It("are valid", func() {
		examples, _ := filepath.Glob("../../docs/examples/*.yaml")
		Expect(examples).NotTo(BeEmpty())
		for _, example := range examples {
			path, err := filepath.Abs(example)
			Expect(err).NotTo(HaveOccurred())
			Expect(invoke("validate", path).code()).To(Equal(0))
		}
	})
})
