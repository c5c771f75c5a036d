package harness_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

var _ = DescribeTable("a stored run whose end marker does not count its rows",
	func(name string, lost, teardown record.Millis, want result.Verdict) {
		stored, err := record.Open(filepath.Join("testdata/runs", name))
		Expect(err).NotTo(HaveOccurred())
		var rows bytes.Buffer
		for row := range stored.Rows {
			if row.T <= stored.End.At-lost {
				Expect(json.NewEncoder(&rows).Encode(row)).To(Succeed())
			}
		}
		header, err := json.Marshal(stored.Header)
		Expect(err).NotTo(HaveOccurred())
		end, err := json.Marshal(record.End{At: stored.End.At + teardown})
		Expect(err).NotTo(HaveOccurred())
		dir := GinkgoT().TempDir()
		files := map[string][]byte{record.HeaderFile: header, record.EndFile: end, "rows-000001.jsonl": rows.Bytes()}
		for name, data := range files {
			Expect(os.WriteFile(filepath.Join(dir, name), data, 0o644)).To(Succeed())
		}

		r, err := harness.Judge(dir, harness.JudgeOptions{})
		Expect(err).NotTo(HaveOccurred())
		Expect(r.Findings).To(ContainElement(And(HaveField("Check", "run-valid"), HaveField("Verdict", want))))
	},
	Entry("is valid when whole", "watch-steady", record.Millis(0), record.Millis(0), result.Pass),
	Entry("is valid when it was resumed", "cut-resumed", record.Millis(0), record.Millis(0), result.Pass),
	Entry("is valid when its agent was slow to stop", "watch-steady",
		record.Millis(0), record.Millis(25_000), result.Pass),
	Entry("is not without its last 4%", "watch-steady", record.Millis(560), record.Millis(0), result.Inconclusive),
	Entry("is not when a job decided its length, and minutes are missing", "holders-tidy",
		record.Millis(0), record.Millis(180_000), result.Inconclusive),
)
