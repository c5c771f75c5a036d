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
	"slices"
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
	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/record/bundle"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports"
)

const (
	// releasedBundle was made by the first release.
	releasedBundle = "testdata/version-1.tar.gz"
	// storedRun is six seconds of churn-storm on the simulator. Its agent's name,
	// command and log hold a host, a user and secrets.
	storedRun = "testdata/run"
	// lateRows is a segment after those of storedRun.
	lateRows = "rows-000002.jsonl"
)

func TestBundle(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Bundle")
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// runOn copies the stored run, as if it came from a node of that name.
func runOn(host string) string {
	dir := GinkgoT().TempDir()
	Expect(os.CopyFS(dir, os.DirFS(storedRun))).To(Succeed())
	changeHeader(dir, func(header *record.Header) { header.Node.Host = host })
	return dir
}

func changeHeader(dir string, change func(*record.Header)) {
	header := must(record.Open(dir)).Header
	change(&header)
	writeFile(dir, record.HeaderFile, string(must(json.Marshal(header))))
}

func writeFile(dir, name, text string) {
	GinkgoHelper()
	Expect(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644)).To(Succeed())
}

func newFile() string { return filepath.Join(GinkgoT().TempDir(), "bundle.tar.gz") }

// pack bundles a run with a report in each format, which goes into report.FORMAT.
func pack(dir string, formats ...string) (file, notes string) {
	GinkgoHelper()
	renderers := map[string]func(io.Writer, *result.Result) error{}
	for _, format := range formats {
		renderers["report."+format] = func(w io.Writer, r *result.Result) error {
			return reports.Write(w, r, reports.Options{Format: format})
		}
	}
	file, lines, err := harness.Bundle(context.Background(), dir, newFile(), renderers)
	Expect(err).NotTo(HaveOccurred())
	return file, strings.Join(lines, "\n")
}

func open(file string) *record.Record {
	archive := must(os.Open(file))
	DeferCleanup(archive.Close)
	return must(bundle.Read(archive))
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

// withoutNames is a result without the text that may name something.
func withoutNames(path string) string {
	names := regexp.MustCompile(`"(host|uuid|gpu|rerun|command|summary|next|text)":"(\\.|[^"])*"` +
		`|"details":\[("(\\.|[^"])*",?)*\]|on (gpu7|host-\d)`)
	return names.ReplaceAllString(string(must(json.Marshal(judge(path)))), "")
}

func expectNothingPrivate(file, dir string) {
	GinkgoHelper()
	all := contents(file)
	uuid := strings.TrimPrefix(judge(dir).Node.GPUs[0].UUID, "GPU-")
	for _, private := range []string{"gpu7", "corp.example", "/home/worker", "sesame", "t0k3n", uuid} {
		Expect(strings.Count(all, private)).To(BeZero(), private)
	}
}

func expectContents(file string, texts ...string) {
	GinkgoHelper()
	all := contents(file)
	for _, text := range texts {
		Expect(strings.Count(all, text)).NotTo(BeZero(), text)
	}
}

var _ = Describe("a bundle", func() {
	It("reveals no name and no secret, and says what it replaced", func() {
		dir := runOn("gpu7.corp.example")
		Expect(os.Symlink(filepath.Join(dir, "header.json"), filepath.Join(dir, "logs", "link.log"))).To(Succeed())
		file, notes := pack(dir, "json", "text", "html")
		expectNothingPrivate(file, dir)
		expectContents(file, "user-1 on host-1 has *** and", "logs/on_host-1", `"worker":{`,
			"report.html", "report.json", "rerun.txt", "scenario.yaml")
		Expect(notes).To(ContainSubstring("gpu7.corp.example by host-1"))
		Expect(notes).To(ContainSubstring("look over the logs"))
		Expect(notes).To(ContainSubstring("left out logs/link.log"))
	})

	It("reveals nothing of a run that this build records", Label("slow"), func() {
		gpusoak := must(gexec.Build("github.com/gpusoak/gpusoak/cmd/gpusoak"))
		DeferCleanup(gexec.CleanupBuildArtifacts)
		dir := GinkgoT().TempDir()
		script := `echo "worker on gpu7.corp.example has $2 and runs"; "$GPUSOAK" sim-agent; true`
		run := exec.Command(gpusoak, "run", "churn-storm", "--driver=sim", "--runtime=process", "--duration=6s",
			"--out", dir, "--name", "on gpu7", "--",
			"sh", "-c", script, "/home/worker/agent", "--password", "open sesame", "http://gpu7:9/?token=t0k3nt0k3n")
		run.Env = append(os.Environ(), "GPUSOAK="+gpusoak)
		Eventually(must(gexec.Start(run, GinkgoWriter, GinkgoWriter)), 5*time.Minute).Should(gexec.Exit())

		file := newFile()
		Expect(exec.Command(gpusoak, "bundle", dir, "--out", file).CombinedOutput()).To(ContainSubstring("masked"))
		expectNothingPrivate(file, dir)
		expectContents(file, "has *** and", "report.html", "report.txt", "result.json")
	})

	DescribeTable("is judged the same as its run, on a node called", func(host string) {
		dir := runOn(host)
		file, _ := pack(dir)
		Expect(withoutNames(file)).To(Equal(withoutNames(dir)))
		Expect(judge(file).Node.Host).To(Equal("host-1"))
	}, Entry(nil, "host"), Entry(nil, "root"), Entry(nil, "run"), Entry(nil, "ready"))

	DescribeTable("keeps gauges, counts and budgets joined",
		func(host string, trigger, bundled catalog.TriggerName) {
			budget := func(name catalog.TriggerName) catalog.Budget {
				return catalog.Budget{PerHour: 5, PerEvent: map[catalog.TriggerName]float64{name: 1024}}
			}
			gauge := record.Row{T: 999999, Gauge: &record.Gauge{Metric: "mappings", Value: 0.1}}
			count := func(name catalog.TriggerName) record.Row {
				return record.Row{T: 999999, Count: &record.Count{Trigger: name, Events: 3}}
			}
			dir := runOn(host)
			changeHeader(dir, func(header *record.Header) {
				header.Gauges = []catalog.MetricName{"mappings"}
				header.Agents[0].Budget = budget(trigger)
			})
			writeFile(dir, lateRows, string(must(json.Marshal(gauge)))+"\n"+string(must(json.Marshal(count(trigger)))))

			file, _ := pack(dir, "json")
			packed := open(file)
			Expect(packed.Header.Gauges).To(Equal([]catalog.MetricName{"mappings"}))
			Expect(packed.Header.Agents[0].Budget).To(Equal(budget(bundled)))
			rows := slices.Collect(packed.Rows)
			Expect(rows[len(rows)-2:]).To(Equal([]record.Row{gauge, count(bundled)}))
			Expect(strings.Count(contents(file), "gpu7")).To(BeZero())
		},
		Entry("for a trigger that names the node", "gpu7",
			catalog.TriggerName("reload gpu7"), catalog.TriggerName("reload host-1")),
		Entry("for a trigger with a secret", "gpu7",
			catalog.TriggerName("get token=a1b2"), catalog.TriggerName("get token=***")),
		Entry("on a node with the name of a metric", "mappings",
			catalog.TriggerName("reload"), catalog.TriggerName("reload")),
		Entry("on a node with the name of a built-in trigger", "scrape", catalog.Scrape, catalog.Scrape),
	)

	It("shows a killed and damaged run as such, without the damaged bytes", func() {
		dir := runOn("gpu7")
		Expect(os.Remove(filepath.Join(dir, "end.json"))).To(Succeed())
		writeFile(dir, "rows-000003.jsonl", "garbled\n{\"t\":999999}\n{\"torn")
		file, notes := pack(dir)
		Expect(notes).To(ContainSubstring("damaged"))
		Expect(judge(file).Events).To(ContainElement(HaveField("Kind", "damage")))
		Expect(withoutNames(file)).To(Equal(withoutNames(dir)))
		Expect(strings.Count(contents(file), "garbled")).To(BeZero())
	})

	DescribeTable("keeps a heap profile usable, without its names and labels", func(suffix string) {
		dir := runOn("gpu7")
		function := &profile.Function{ID: 1, Name: "main.keep", Filename: "/home/svc-a/main.go"}
		location := &profile.Location{ID: 1, Line: []profile.Line{{Function: function}}}
		var data bytes.Buffer
		Expect((&profile.Profile{
			SampleType: []*profile.ValueType{{Type: "inuse_space", Unit: "bytes"}},
			Function:   []*profile.Function{function},
			Location:   []*profile.Location{location},
			Sample: []*profile.Sample{{
				Location: []*profile.Location{location},
				Value:    []int64{1},
				Label:    map[string][]string{"tenant": {"private"}},
			}},
		}).Write(&data)).To(Succeed())
		Expect(os.CopyFS(dir, fstest.MapFS{"profiles/gpu7" + suffix: {Data: data.Bytes()}})).To(Succeed())
		file, _ := pack(dir)
		extract := exec.Command("tar", "-xOzf", file, "gpusoak-bundle/profiles/host-1"+suffix)
		heap := must(profile.ParseData(must(extract.Output())))
		Expect(heap.String()).To(And(MatchRegexp(`main.keep /home/user-\d/main.go`), Not(ContainSubstring("private"))))
	}, Entry("of the latest life", "-late.pb.gz"), Entry("of an earlier one", "-early.3.pb.gz"))

	It("reveals nothing of a page's login", func() {
		dir := runOn("node-7")
		writeFile(dir, record.ScenarioFile, `{version: 1, phases: [{duration: 1s}], agents: [{pid: 7,
  scrape: "https://127.0.0.1/", basic_auth: {username: prometheus-west, password: "***"},
  tls_config: {server_name: exporter.west.corp}}]}`)
		file, _ := pack(dir)
		Expect(contents(file)).To(And(ContainSubstring("server_name: host-"), Not(ContainSubstring("west"))))
	})

	It("holds rows that fill several segments", func() {
		dir := runOn("gpu7")
		row := `{"t":999999,"event":{"kind":"read-failed","text":"again"}}` + "\n"
		filler := `{"t":999999,"worker":{"id":-1,"exit":"` + strings.Repeat("x", 1<<20) + `"}}` + "\n"
		writeFile(dir, lateRows, strings.Repeat(row+filler, 9))
		file, _ := pack(dir)
		Expect(strings.Count(contents(file), ".jsonl.zst\n")).To(Equal(2))
		Expect(judge(file).Events).To(ContainElement(And(HaveField("Text", "again"), HaveField("Count", 9))))
	})

	It("can be made of a live run", func() {
		dir := GinkgoT().TempDir()
		writer := must(record.Claim(dir))
		DeferCleanup(writer.Release)
		Expect(writer.Begin(record.Header{Scenario: "watch", Sample: 1000}, nil)).To(Succeed())
		DeferCleanup(writer.Finish, "")
		file, notes := pack(dir)
		Expect(notes).To(ContainSubstring("still going"))
		Expect(judge(file).Provisional).To(BeTrue())
	})

	It("overwrites nothing, and leaves nothing when interrupted", func() {
		ctx, cancel := context.WithCancel(context.Background())
		cancel()
		file := newFile()
		Expect(harness.Bundle(ctx, storedRun, file, nil)).Error().To(MatchError(context.Canceled))
		Expect(file).NotTo(BeAnExistingFile())
		Expect(os.WriteFile(file, []byte("mine"), 0o644)).To(Succeed())
		Expect(harness.Bundle(context.Background(), storedRun, file, nil)).Error().
			To(MatchError(ContainSubstring("already exists")))
		Expect(os.ReadFile(file)).To(BeEquivalentTo("mine"))
	})

	It("of format version 1 is still read", func() {
		Expect(judge(releasedBundle).Findings).To(ContainElement(And(
			HaveField("Check", "pid-namespace"),
			HaveField("Subject", "inside"),
			HaveField("Verdict", result.Fail),
		)))
	})

	archiveOf := func(content string, names ...string) func() []byte {
		return func() []byte {
			var data bytes.Buffer
			stream := gzip.NewWriter(&data)
			entries := tar.NewWriter(stream)
			for _, name := range names {
				header := &tar.Header{Name: "gpusoak-bundle/" + name, Size: int64(len(content))}
				Expect(entries.WriteHeader(header)).To(Succeed())
				must(entries.Write([]byte(content)))
			}
			Expect(entries.Close()).To(Succeed())
			Expect(stream.Close()).To(Succeed())
			return data.Bytes()
		}
	}

	DescribeTable("is told from other files, with nothing unpacked", func(data func() []byte, complaint string) {
		file := newFile()
		GinkgoT().Setenv("TMPDIR", filepath.Dir(file))
		Expect(os.WriteFile(file, data(), 0o644)).To(Succeed())
		Expect(harness.Judge(file, harness.JudgeOptions{})).Error().To(MatchError(ContainSubstring(complaint)))
		Expect(os.ReadDir(filepath.Dir(file))).To(HaveLen(1))
	},
		Entry("text", func() []byte { return []byte("hello") }, "not a run directory or a bundle"),
		Entry("one cut short", func() []byte { return must(os.ReadFile(releasedBundle))[:20000] }, "cut short"),
		Entry("a newer one", archiveOf(`{"version":2}`, "bundle.json"), "use a newer gpusoak"),
		Entry("a repeated entry", archiveOf(`{"version":1}`, "bundle.json", "bundle.json"), "twice"),
		Entry("an entry outside its folder",
			archiveOf(`{"version":1}`, "bundle.json", "../header.json"), "no header.json"),
	)
})
