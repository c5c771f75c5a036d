package record_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

var _ = Describe("a record that is not whole, or is too large", func() {
	const first, second = "rows-000001.jsonl", "rows-000002.jsonl"
	var dir string

	put := func(name, text string) {
		Expect(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644)).To(Succeed())
	}
	remove := func(name string) { Expect(os.Remove(filepath.Join(dir, name))).To(Succeed()) }
	read := func() (rows int, damage []string) {
		stored, err := record.Open(dir)
		Expect(err).NotTo(HaveOccurred())
		for row := range stored.Rows {
			if row.Is(record.Damage) {
				damage = append(damage, row.Event.Text)
			} else {
				rows++
			}
		}
		return rows, damage
	}
	damage := func() []string {
		_, texts := read()
		return texts
	}
	begin := func() *record.Writer {
		writer, err := record.Claim(dir)
		Expect(err).NotTo(HaveOccurred())
		Expect(writer.Begin(record.Header{Sample: 1000}, nil)).To(Succeed())
		return writer
	}
	finish := func(writer *record.Writer, cut string) {
		writer.Append(record.Row{Tick: &record.Tick{}})
		Expect(writer.Finish(cut)).To(Succeed())
		writer.Release()
	}
	resume := func() *record.Writer {
		writer, _, err := record.Reclaim(dir)
		Expect(err).NotTo(HaveOccurred())
		Expect(writer.Resume(1_000_000, record.Event{Kind: record.Resumed})).To(Succeed())
		return writer
	}
	headerWith := func(key, entry string, count int) string {
		entries := strings.Join(slices.Repeat([]string{entry}, count), ",")
		return fmt.Sprintf(`{"version":1,"sample":1000,%q:[%s]}`, key, entries)
	}

	BeforeEach(func() { dir = GinkgoT().TempDir() })

	DescribeTable("misses a last segment of two rows", func(killed bool) {
		finish(begin(), "it was interrupted")
		if killed {
			remove(record.EndFile)
		}
		finish(resume(), "")
		Expect(damage()).To(BeEmpty())
		remove(second + ".zst")
		Expect(damage()).To(ConsistOf(ContainSubstring("wrote 3 rows and 1 are left")))
	}, Entry("after an interruption", false), Entry("after a kill", true))

	It("still misses rows that were lost before a resumption", func() {
		finish(begin(), "it was interrupted")
		put(first+".zst", "")
		finish(resume(), "")
		Expect(damage()).To(ConsistOf(ContainSubstring("wrote 3 rows and 2 are left")))
	})

	It("misses the segment after a full one, though the end marker has no count", func() {
		writer := begin()
		for range 8 {
			writer.Append(record.Row{Event: &record.Event{Text: strings.Repeat("x", 1<<20)}})
		}
		finish(writer, "")
		put(record.EndFile, `{"at":1}`)
		Expect(damage()).To(BeEmpty())
		remove(second + ".zst")
		Expect(damage()).To(ConsistOf(HavePrefix(second + ".zst is lost")))
	})

	DescribeTable("is refused for its header", func(key, entry string, count int, cause string) {
		put(record.HeaderFile, headerWith(key, entry, count))
		Expect(record.Open(dir)).Error().To(MatchError(ContainSubstring(cause)))
	},
		Entry(nil, "agents", "{}", 500_000, "500000 agents, and the most is 10000"),
		Entry(nil, "accept", "{}", 20_001, "20001 accepted findings"),
		Entry(nil, "checks", `"leak"`, 1001, "1001 checks"),
		Entry(nil, "rerun", `""`, 2_000_002, "over 2,000,000 values"),
		Entry(nil, "ignore", `"(abcdefghij){1000}"`, 20_000, "regular expressions are too large"),
	)

	DescribeTable("opens with a header that a run or a bundle may have", func(key, entry string, count int) {
		put(record.HeaderFile, headerWith(key, entry, count))
		Expect(record.Open(dir)).Error().NotTo(HaveOccurred())
	},
		Entry("many agents", "agents", `{"name":"a"}`, 10_000),
		Entry("many ignored command lines", "ignore", `"^`+strings.Repeat("python train ", 30)+`$"`, 500),
	)

	It("is not begun if it could not be opened", func() {
		writer, err := record.Claim(dir)
		Expect(err).NotTo(HaveOccurred())
		defer writer.Release()
		header := record.Header{Sample: 1000, Agents: make([]record.Agent, 10_001)}
		Expect(writer.Begin(header, nil)).To(MatchError(ContainSubstring("10001 agents")))
	})

	Context("in its rows", func() {
		BeforeEach(func() { put(record.HeaderFile, `{"version":1,"sample":1000}`) })

		It("leaves a file of bad rows for the next one", func() {
			put(first, strings.Repeat("x\n", 1_000_000))
			put(second, `{"t":1,"tick":{}}`+"\n")
			rows, texts := read()
			Expect(rows).To(Equal(1))
			Expect(texts).To(HaveLen(1001))
			Expect(texts[1000]).To(ContainSubstring("the rest of this file was not read"))
		})

		It("stops looking for a million missing files", func() {
			put("rows-999999.jsonl", "")
			texts := damage()
			Expect(texts).To(HaveLen(20_001))
			Expect(texts[20_000]).To(ContainSubstring("the rest of the record was not read"))
		})

		It("does not decode a row of millions of values", func() {
			put(first, `{"t":1,"detail":{"mappings":[`+strings.Repeat("{},", 3_000_000)+"{}]}}\n{}\n")
			Expect(damage()).To(ConsistOf(ContainSubstring("over 2,000,000 values")))
		})

		It("stops at a file that unpacks to more than a run writes", func() {
			compressor, err := zstd.NewWriter(nil)
			Expect(err).NotTo(HaveOccurred())
			frame := compressor.EncodeAll([]byte("{}"+strings.Repeat(" ", 1<<20-3)+"\n"), nil)
			put(first+".zst", strings.Repeat(string(frame), 1000))
			put(second, "{}\n")
			rows, texts := read()
			Expect(rows).To(Equal(64))
			Expect(texts).To(ConsistOf(ContainSubstring("unpacks to 64 MiB or more")))
		})
	})
})
