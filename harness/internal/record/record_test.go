package record_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

var _ = Describe("a record", func() {
	var dir string

	BeforeEach(func() { dir = GinkgoT().TempDir() })

	begin := func() *record.Writer {
		writer, err := record.Claim(dir)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(writer.Release)
		Expect(writer.Begin(record.Header{Scenario: "s", Sample: 1000}, []byte("version: 1\n"))).To(Succeed())
		return writer
	}
	open := func() *record.Record {
		stored, err := record.Open(dir)
		Expect(err).NotTo(HaveOccurred())
		return stored
	}
	texts := func() (all []string) {
		for row := range open().Rows {
			all = append(all, row.Event.Text)
		}
		return all
	}
	put := func(name, text string) {
		Expect(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644)).To(Succeed())
	}
	line := func(t int, text string) string {
		return `{"t":` + strconv.Itoa(t) + `,"event":{"kind":"xid","text":"` + text + `"}}` + "\n"
	}
	const header = `{"version":1,"sample":1000}`

	It("gives back every row in order, across compressed segments", func() {
		writer := begin()
		var written []string
		for i := range 2000 {
			written = append(written, strconv.Itoa(i)+strings.Repeat("x", 10_000))
			writer.Append(record.Row{Event: &record.Event{Text: written[i]}})
		}
		Expect(writer.Finish("")).To(Succeed())
		Expect(filepath.Glob(dir + "/rows-*")).To(And(HaveLen(3), HaveEach(HaveSuffix(".zst"))))
		Expect(slices.Equal(texts(), written)).To(BeTrue())
		Expect(open().End).NotTo(BeNil())
	})

	It("can be read while it is written, and not claimed again", func() {
		writer := begin()
		writer.Append(record.Row{Event: &record.Event{Text: "early"}})
		Eventually(texts, "10s").Should(Equal([]string{"early"}))
		Expect(open().Live).To(BeTrue())
		Expect(record.Claim(dir)).Error().To(MatchError(ContainSubstring("in use")))
		Expect(writer.Finish("it was interrupted")).To(Succeed())
		Expect(open().End.Cut).To(Equal("it was interrupted"))
	})

	It("tolerates a torn last line only if the run did not end", func() {
		put(record.HeaderFile, header)
		put("rows-000001.jsonl", line(1, "a")+`{"t":2,"eve`)
		Expect(texts()).To(Equal([]string{"a"}))
		Expect(open().Live).To(BeFalse())
		put(record.EndFile, `{"at":3}`)
		Expect(texts()).To(HaveExactElements("a", ContainSubstring("rows-000001.jsonl, line 2")))
	})

	It("reports damage with its place, and reads the rest", func() {
		put(record.HeaderFile, header)
		put("rows-000001.jsonl", line(5, "a")+"\x00\x00\n"+line(1, "backwards")+line(6, "b"))
		put("rows-000003.jsonl.zst", "not zstd")
		put("rows-000004.jsonl", line(7, "c"))
		Expect(texts()).To(HaveExactElements("a", ContainSubstring("line 2"), ContainSubstring("line 3: its time goes backwards"), "b",
			ContainSubstring("rows-000002"), ContainSubstring("rows-000003"), "c"))
	})

	DescribeTable("refuses a header that it cannot use", func(text, cause string) {
		put(record.HeaderFile, text)
		Expect(record.Open(dir)).Error().To(MatchError(ContainSubstring(cause)))
	},
		Entry(nil, `{"version":2,"sample":"new"}`, "use a newer gpusoak"),
		Entry(nil, `{"version":1,`, "damaged"),
		Entry(nil, `{}`, "damaged"),
	)
})
