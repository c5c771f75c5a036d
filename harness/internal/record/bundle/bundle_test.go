package bundle_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/pprof/profile"
	"github.com/klauspost/compress/zstd"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/result"
)

const fixture = "testdata/version-1.tar.gz"

var gpusoak, recorded string

func TestBundle(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Bundle")
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

var _ = BeforeSuite(func() {
	gpusoak, recorded = must(gexec.Build("github.com/gpusoak/gpusoak/cmd/gpusoak")), GinkgoT().TempDir()
	DeferCleanup(gexec.CleanupBuildArtifacts)
	script := `echo "worker on gpu7.corp.example has $2 and runs"; "$GPUSOAK" sim-agent; true`
	cmd := exec.Command(gpusoak, "run", "churn-storm", "--driver=sim", "--runtime=process", "--duration=6s", "--out", recorded,
		"--name", "on gpu7", "--", "sh", "-c", script, "/home/worker/agent", "--password", "open sesame", "http://gpu7:9/?token=t0k3nt0k3n")
	cmd.Env = append(os.Environ(), "GPUSOAK="+gpusoak)
	Eventually(must(gexec.Start(cmd, GinkgoWriter, GinkgoWriter))).WithTimeout(2 * time.Minute).Should(gexec.Exit())
	Expect(filepath.Join(recorded, "result.json")).To(BeARegularFile())
})

// runOn copies the recorded run, as if it came from another node.
func runOn(host string) string {
	dir := GinkgoT().TempDir()
	Expect(os.CopyFS(dir, os.DirFS(recorded))).To(Succeed())
	header := filepath.Join(dir, "header.json")
	text := regexp.MustCompile(`"host": ".*"`).ReplaceAll(must(os.ReadFile(header)), []byte(`"host": "`+host+`"`))
	Expect(os.WriteFile(header, text, 0o644)).To(Succeed())
	return dir
}

func newFile() string { return filepath.Join(GinkgoT().TempDir(), "bundle.tar.gz") }

func pack(dir string) (file, said string) {
	GinkgoHelper()
	file = newFile()
	return file, string(must(exec.Command(gpusoak, "bundle", dir, "--out", file).CombinedOutput()))
}

// contents is every name and every byte of a bundle, decompressed.
func contents(file string) string {
	var all bytes.Buffer
	entries := tar.NewReader(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(file))))))
	for header, err := entries.Next(); err == nil; header, err = entries.Next() {
		data := must(io.ReadAll(entries))
		if strings.HasSuffix(header.Name, ".zst") {
			data = must(must(zstd.NewReader(nil)).DecodeAll(data, nil))
		}
		all.WriteString(header.Name + "\n" + string(data))
	}
	return all.String()
}

func judge(path string) *result.Result { return must(harness.Judge(path, harness.JudgeOptions{})) }

// substance is a result without the text that may name something.
func substance(path string) string {
	names := regexp.MustCompile(`"(host|uuid|gpu|rerun|command|summary|next|text)":"(\\.|[^"])*"|"details":\[("(\\.|[^"])*",?)*\]|on (gpu7|host-\d)`)
	return names.ReplaceAllString(string(must(json.Marshal(judge(path)))), "")
}

var _ = Describe("a bundle", func() {
	It("gives away no name and no secret, and says what it replaced", func() {
		dir := runOn("gpu7.corp.example")
		Expect(os.Symlink(filepath.Join(dir, "header.json"), filepath.Join(dir, "logs", "link.log"))).To(Succeed())
		file, said := pack(dir)
		all := contents(file)
		for _, private := range []string{"gpu7", "corp.example", "/home/worker", "sesame", "t0k3n", judge(dir).Node.GPUs[0].UUID[4:]} {
			Expect(strings.Count(all, private)).To(BeZero(), private)
		}
		for _, kept := range []string{"user-1 on host-1 has *** and", "logs/on_host-1", "report.html", "result.json", "rerun.txt", "scenario.yaml", `"worker":{`} {
			Expect(strings.Count(all, kept)).NotTo(BeZero(), kept)
		}
		Expect(said).To(And(ContainSubstring("gpu7.corp.example by host-1"), ContainSubstring("look over the logs"), ContainSubstring("left out logs/link.log")))
	})

	DescribeTable("is judged as its run is, on a node called", func(host string) {
		dir := runOn(host)
		file, _ := pack(dir)
		Expect(substance(file)).To(Equal(substance(dir)))
		Expect(judge(file).Node.Host).To(Equal("host-1"))
	}, Entry(nil, "host"), Entry(nil, "root"), Entry(nil, "run"), Entry(nil, "ready"))

	It("shows a killed and damaged run as such, without the damaged bytes", func() {
		dir := runOn("gpu7")
		Expect(os.Remove(filepath.Join(dir, "end.json"))).To(Succeed())
		Expect(os.WriteFile(filepath.Join(dir, "rows-000003.jsonl"), []byte("garbled\n{\"t\":999999}\n{\"torn"), 0o644)).To(Succeed())
		file, said := pack(dir)
		Expect(said).To(ContainSubstring("damaged"))
		Expect(judge(file).Events).To(ContainElement(HaveField("Kind", "damage")))
		Expect(substance(file)).To(Equal(substance(dir)))
		Expect(strings.Count(contents(file), "garbled")).To(BeZero())
	})

	It("keeps a heap profile usable, without its names and labels", func() {
		dir := runOn("gpu7")
		function := &profile.Function{ID: 1, Name: "main.keep", Filename: "/home/svc-a/main.go"}
		location := &profile.Location{ID: 1, Line: []profile.Line{{Function: function}}}
		var data bytes.Buffer
		Expect((&profile.Profile{
			SampleType: []*profile.ValueType{{Type: "inuse_space", Unit: "bytes"}}, Function: []*profile.Function{function}, Location: []*profile.Location{location},
			Sample: []*profile.Sample{{Location: []*profile.Location{location}, Value: []int64{1}, Label: map[string][]string{"tenant": {"private"}}}},
		}).Write(&data)).To(Succeed())
		Expect(os.CopyFS(dir, fstest.MapFS{"profiles/gpu7-late.pb.gz": {Data: data.Bytes()}})).To(Succeed())
		file, _ := pack(dir)
		heap := must(profile.ParseData(must(exec.Command("tar", "-xOzf", file, "gpusoak-bundle/profiles/host-1-late.pb.gz").Output())))
		Expect(heap.String()).To(And(MatchRegexp(`main.keep /home/user-\d/main.go`), Not(ContainSubstring("private"))))
	})

	It("holds rows that fill several segments", func() {
		dir := runOn("gpu7")
		row := `{"t":999999,"event":{"kind":"read-failed","text":"again"}}` + "\n"
		filler := `{"t":999999,"worker":{"id":-1,"exit":"` + strings.Repeat("x", 1<<20) + `"}}` + "\n"
		Expect(os.WriteFile(filepath.Join(dir, "rows-000002.jsonl"), []byte(strings.Repeat(row+filler, 9)), 0o644)).To(Succeed())
		file, _ := pack(dir)
		Expect(strings.Count(contents(file), ".jsonl.zst\n")).To(Equal(2))
		Expect(judge(file).Events).To(ContainElement(And(HaveField("Text", "again"), HaveField("Count", 9))))
	})

	It("can be made of a live run", func() {
		dir := GinkgoT().TempDir()
		session := must(gexec.Start(exec.Command(gpusoak, "watch", "--out", dir, "--", "sleep", "100"), GinkgoWriter, GinkgoWriter))
		DeferCleanup(func() { session.Terminate().Wait(time.Minute) })
		Eventually(filepath.Join).WithArguments(dir, "rows-000001.jsonl").WithTimeout(time.Minute).Should(BeARegularFile())
		file, _ := pack(dir)
		Expect(judge(file).Provisional).To(BeTrue())
	})

	It("overwrites nothing, and leaves nothing when interrupted", func() {
		ctx, cancel := context.WithCancel(context.Background())
		cancel()
		file := newFile()
		Expect(harness.Bundle(ctx, recorded, file, nil)).Error().To(MatchError(context.Canceled))
		Expect(file).NotTo(BeAnExistingFile())
		Expect(os.WriteFile(file, []byte("mine"), 0o644)).To(Succeed())
		Expect(harness.Bundle(context.Background(), recorded, file, nil)).Error().To(MatchError(ContainSubstring("already exists")))
		Expect(os.ReadFile(file)).To(BeEquivalentTo("mine"))
	})

	It("of format version 1 is still read", func() {
		Expect(judge(fixture).Findings).To(ContainElement(And(HaveField("Check", "pid-namespace"), HaveField("Subject", "inside"), HaveField("Verdict", result.Fail))))
	})

	archiveOf := func(content string, names ...string) []byte {
		var data bytes.Buffer
		stream := gzip.NewWriter(&data)
		entries := tar.NewWriter(stream)
		for _, name := range names {
			Expect(entries.WriteHeader(&tar.Header{Name: "gpusoak-bundle/" + name, Size: int64(len(content))})).To(Succeed())
			must(entries.Write([]byte(content)))
		}
		Expect(entries.Close()).To(Succeed())
		Expect(stream.Close()).To(Succeed())
		return data.Bytes()
	}

	DescribeTable("is told from other files, with nothing unpacked", func(data func() []byte, complaint string) {
		file := newFile()
		GinkgoT().Setenv("TMPDIR", filepath.Dir(file))
		Expect(os.WriteFile(file, data(), 0o644)).To(Succeed())
		Expect(harness.Judge(file, harness.JudgeOptions{})).Error().To(MatchError(ContainSubstring(complaint)))
		Expect(os.ReadDir(filepath.Dir(file))).To(HaveLen(1))
	},
		Entry("text", func() []byte { return []byte("hello") }, "not a run directory or a bundle"),
		Entry("one cut short", func() []byte { return must(os.ReadFile(fixture))[:20000] }, "cut short"),
		Entry("a newer one", func() []byte { return archiveOf(`{"version":2}`, "bundle.json") }, "use a newer gpusoak"),
		Entry("a repeated entry", func() []byte { return archiveOf(`{"version":1}`, "bundle.json", "bundle.json") }, "twice"),
		Entry("an entry outside its folder", func() []byte { return archiveOf(`{"version":1}`, "bundle.json", "../header.json") }, "no header.json"),
	)
})
