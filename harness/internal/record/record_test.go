package record_test

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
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

	It("keeps gauges, counts and budgets through a resume", func() {
		const trigger = `GET "/é"`
		header := record.Header{
			Sample: 1000,
			Gauges: []catalog.MetricName{"mappings"},
			Agents: []record.Agent{{Budget: catalog.Budget{PerEvent: map[catalog.TriggerName]float64{trigger: 0.5}}}},
		}
		gauge := record.Row{Gauge: &record.Gauge{Agent: 1, Metric: "mappings", Value: 1.0 / 3}}
		count := record.Row{Count: &record.Count{Agent: 1, Trigger: trigger, Events: 7}}
		gap := record.Event{Kind: record.Resumed}

		first, err := record.Claim(dir)
		Expect(err).NotTo(HaveOccurred())
		Expect(first.Begin(header, nil)).To(Succeed())
		first.Append(gauge)
		first.Append(count)
		Expect(first.Finish("it was interrupted")).To(Succeed())
		first.Release()

		second, stored, err := record.Reclaim(dir)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(second.Release)
		Expect(second.Resume(stored.End.At, gap)).To(Succeed())
		second.Append(gauge)
		Expect(second.Finish("")).To(Succeed())

		header.Version = record.Version
		Expect(open().Header).To(Equal(header))
		var rows []record.Row
		for row := range open().Rows {
			row.T = 0
			rows = append(rows, row)
		}
		Expect(rows).To(Equal([]record.Row{gauge, count, {Event: &gap}, gauge}))
	})

	It("ends as cut short, with the earlier rows, when a row cannot be written", func() {
		writer := begin()
		writer.Append(record.Row{Event: &record.Event{Text: "early"}})
		writer.Append(record.Row{Gauge: &record.Gauge{Value: math.NaN()}})
		Expect(writer.Failed()).To(BeClosed())
		Expect(writer.Finish("")).To(MatchError(ContainSubstring("NaN")))
		Expect(open().End.Cut).To(Equal("the record could not be written"))
		Expect(texts()).To(Equal([]string{"early"}))
	})

	It("shows its rows while it is still written", Label("slow"), func() {
		writer := begin()
		DeferCleanup(writer.Finish, "")
		writer.Append(record.Row{Event: &record.Event{Text: "early"}})
		Eventually(texts, "1m").Should(Equal([]string{"early"}))
	})

	It("is live while it is written, and cannot be claimed again", func() {
		writer := begin()
		Expect(open().Live).To(BeTrue())
		Expect(record.Claim(dir)).Error().To(MatchError(ContainSubstring("in use")))
		Expect(writer.Finish("it was interrupted")).To(Succeed())
		Expect(open().End.Cut).To(Equal("it was interrupted"))
	})

	It("tolerates a half-written last line only if the run did not end", func() {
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
		Expect(texts()).To(HaveExactElements(
			"a", ContainSubstring("line 2"), ContainSubstring("line 3: its time goes backwards"),
			"b", ContainSubstring("rows-000002"), ContainSubstring("rows-000003"),
			"c",
		))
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
