package bundle_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

type entry struct {
	name string
	data []byte
}

// handMade writes a bundle that has these entries after its manifest and header.
func handMade(header string, entries ...entry) string {
	var data bytes.Buffer
	stream := gzip.NewWriter(&data)
	archive := tar.NewWriter(stream)
	front := []entry{{"bundle.json", []byte(`{"version":1}`)}, {record.HeaderFile, []byte(header)}}
	for _, each := range slices.Concat(front, entries) {
		name := "gpusoak-bundle/" + each.name
		Expect(archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(each.data))})).To(Succeed())
		must(archive.Write(each.data))
	}
	Expect(archive.Close()).To(Succeed())
	Expect(stream.Close()).To(Succeed())
	file := newFile()
	Expect(os.WriteFile(file, data.Bytes(), 0o644)).To(Succeed())
	return file
}

// segmentsOf makes segments that each repeat a row for that many MiB.
func segmentsOf(row string, segments, mebibytes int) (entries []entry) {
	frame := must(zstd.NewWriter(nil)).EncodeAll([]byte(strings.Repeat(row, 1<<20/len(row))), nil)
	for number := 1; number <= segments; number++ {
		entries = append(entries, entry{record.PackedSegment(number), bytes.Repeat(frame, mebibytes)})
	}
	return entries
}

var _ = Describe("the size of a bundle", func() {
	const header = `{"version":1,"sample":1000}`

	DescribeTable("gets it refused", func(file func() string, cause string) {
		Expect(harness.Judge(file(), harness.JudgeOptions{})).Error().To(MatchError(ContainSubstring(cause)))
	},
		Entry("with 500,000 agents", func() string {
			return handMade(`{"version":1,"sample":1000,"agents":[{}` + strings.Repeat(",{}", 499_999) + "]}")
		}, "500000 agents"),
		Entry("with 400 million bad rows in one file", func() string {
			return handMade(header, segmentsOf("x\n", 1, 800)...)
		}, "refused as too large: rows-000001.jsonl.zst unpacks to 64 MiB or more"),
		Entry("with 400 million rows in files of the usual size", func() string {
			return handMade(header, segmentsOf("{}\n", 150, 8)...)
		}, "rows, which no run's record does"),
		Entry("with a gigabyte of long rows", func() string {
			return handMade(header, segmentsOf("{}"+strings.Repeat(" ", 4093)+"\n", 128, 8)...)
		}, "MiB, which no run's record does"),
		Entry("with thousands of files backwards", func() string {
			entries := segmentsOf("{}\n", 5000, 0)
			slices.Reverse(entries)
			return handMade(header, entries...)
		}, "out of order"),
	)

	It("allows the most regular record that a run could write", func() {
		var rows bytes.Buffer
		const ticks = 1_500_000
		for second := range ticks {
			fmt.Fprintf(&rows, `{"t":%d000,"tick":{}}`+"\n", second+1)
		}
		packed := must(zstd.NewWriter(nil)).EncodeAll(rows.Bytes(), nil)
		Expect(open(handMade(header, entry{record.PackedSegment(1), packed})).Header.Sample).To(BeEquivalentTo(1000))
	})
})

var _ = DescribeTable("a bundle tells of lost rows as its run does", func(lost int, damages int) {
	dir := runOn("gpu7")
	stored := must(record.Open(dir))
	rows := len(slices.Collect(stored.Rows))
	writeFile(dir, record.EndFile, fmt.Sprintf(`{"at":%d,"rows":%d}`, stored.End.At, rows+lost))
	file, _ := pack(dir)
	isWhole := func(row record.Row) bool { return !row.Is(record.Damage) }
	Expect(slices.DeleteFunc(slices.Collect(open(file).Rows), isWhole)).To(HaveLen(damages))
	Expect(withoutNames(file)).To(Equal(withoutNames(dir)))
}, Entry("with none lost", 0, 0), Entry("with five lost", 5, 1))
