package harness_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/result"
)

func TestHarness(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "harness")
}

// roundingError allows for processors that round the last bits differently.
const roundingError = 1e-6

// golden is a result whose chart points are replaced by checksums, which keeps
// the stored file short enough to review.
type golden struct {
	result.Result
	Points []string `json:"points,omitempty"`
}

func goldenOf(r *result.Result) golden {
	g := golden{Result: *r}
	g.Series = nil
	for _, s := range r.Series {
		sum := sha256.Sum256(fmt.Append(nil, s.Seconds, s.Values, s.Events))
		g.Points = append(g.Points, fmt.Sprintf("%s %s: %d points, %x", s.Subject, s.Metric, len(s.Values), sum[:6]))
		s.Seconds = nil
		s.Values = nil
		s.Events = nil
		g.Series = append(g.Series, s)
	}
	return g
}

// expectGolden compares a result with its file in testdata/golden. With
// UPDATE_GOLDEN set, it writes that file first.
func expectGolden(name string, r *result.Result) {
	GinkgoHelper()
	path := filepath.Join("testdata", "golden", name+".json")
	text, err := json.MarshalIndent(goldenOf(r), "", " ")
	Expect(err).NotTo(HaveOccurred())
	if os.Getenv("UPDATE_GOLDEN") != "" {
		Expect(os.MkdirAll(filepath.Dir(path), 0o755)).To(Succeed())
		Expect(os.WriteFile(path, append(text, '\n'), 0o644)).To(Succeed())
	}
	stored, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())

	var got, want golden
	Expect(json.Unmarshal(text, &got)).To(Succeed())
	Expect(json.Unmarshal(stored, &want)).To(Succeed())
	Expect(got).To(BeComparableTo(want, cmpopts.EquateApprox(roundingError, roundingError)),
		"if the change is meant, run make update and review the difference")
}

// entriesOf gives a table entry for each file or folder in a folder of testdata.
func entriesOf(folder string) []TableEntry {
	files, err := os.ReadDir(filepath.Join("testdata", folder))
	if err != nil {
		panic(err)
	}
	var entries []TableEntry
	for _, file := range files {
		entries = append(entries, Entry(file.Name(), folder+"/"+file.Name()))
	}
	return entries
}

var _ = DescribeTable("a stored run gets its golden result", func(name string) {
	r, err := harness.Judge("testdata/"+name, harness.JudgeOptions{})
	Expect(err).NotTo(HaveOccurred())
	expectGolden(name, r)
}, entriesOf("runs"))

var _ = DescribeTable("a released run from an H100 gets its golden result", func(name string) {
	r, err := harness.Judge("../cmd/gpusoak/testdata/run-version-1/"+name, harness.JudgeOptions{})
	Expect(err).NotTo(HaveOccurred())
	expectGolden("released/"+name, r)
}, Entry(nil, "agent-leak"), Entry(nil, "driver-check"))

var _ = DescribeTable("a stored log gets its golden result", func(name string) {
	var options harness.LogOptions
	if strings.Contains(name, "no-times") {
		options.Interval = time.Minute
	}
	r, err := harness.Analyze([]string{"testdata/" + name}, nil, options, harness.JudgeOptions{})
	Expect(err).NotTo(HaveOccurred())
	expectGolden(name, r)
}, entriesOf("logs"))
