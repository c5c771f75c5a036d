package logs_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/logs"
)

func pick[T string | int](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// A style is one way for a person to save a table.
type style struct {
	separator  string
	decimal    string
	thousands  string
	dateLayout string
	newline    string
}

func randomStyle(r *rand.Rand) style {
	s := style{
		separator: pick(r, ",", ", ", ";", "\t", " | "),
		decimal:   pick(r, ".", ","),
		newline:   pick(r, "\n", "\r\n", "\r"),
		dateLayout: pick(r, time.RFC3339, time.DateTime, time.UnixDate, time.RFC1123Z,
			"02/01/2006 15:04:05", "1/2/2006 3:04:05 PM", "2.1.2006 15:04:05"),
	}
	otherMark := map[string]string{".": ",", ",": "."}[s.decimal]
	s.thousands = pick(r, "", "\u00a0", otherMark)
	return s
}

// options gives the flags that state the style.
func (s style) options() logs.Options {
	options := logs.Options{DateOrder: "dmy", Decimal: "point"}
	if strings.HasPrefix(s.dateLayout, "1/") {
		options.DateOrder = "mdy"
	}
	if s.decimal == "," {
		options.Decimal = "comma"
	}
	return options
}

// otherReading gives the flags of the style, with the opposite answer to the question that a refusal asks.
func (s style) otherReading(refusal error) logs.Options {
	opposite := map[string]string{"dmy": "mdy", "mdy": "dmy", "point": "comma", "comma": "point"}
	options := s.options()
	if strings.Contains(refusal.Error(), "--date-order") {
		options.DateOrder = opposite[options.DateOrder]
	} else {
		options.Decimal = opposite[options.Decimal]
	}
	return options
}

func (s style) number(value float64) string {
	whole, fraction, hasFraction := strings.Cut(strconv.FormatFloat(value, 'f', -1, 64), ".")
	if len(whole) > 3 {
		whole = whole[:len(whole)-3] + s.thousands + whole[len(whole)-3:]
	}
	if hasFraction {
		return whole + s.decimal + fraction
	}
	return whole
}

func (s style) row(cells ...string) string {
	for i, cell := range cells {
		if strings.Contains(cell, strings.Trim(s.separator, " ")) {
			cells[i] = `"` + cell + `"`
		}
	}
	return strings.Join(cells, s.separator)
}

func randomRows(r *rand.Rand, s style) (rows []string, want []curve) {
	want = []curve{memory("api", mib), memory("db-0", mib)}
	start := time.Date(2026, time.Month(1+r.IntN(12)), 1+r.IntN(28), r.IntN(24), r.IntN(60), 0, 0, time.UTC)
	longestStep := pick(r, 5, 600, 40_000, 200_000)
	level := pick(r, 20, 990, 30_000)
	second := 0
	for i := 0; i < 6+r.IntN(20); i++ {
		when := start.Add(time.Duration(second) * time.Second).Format(s.dateLayout)
		for j := range want {
			// Eighths have three decimals, and so are often ambiguous.
			value := float64(level) + float64(r.IntN(200))/8
			want[j].Hours = append(want[j].Hours, hours(float64(second))...)
			want[j].Values = append(want[j].Values, value*mib)
			rows = append(rows, s.row(when, want[j].Subject, s.number(value)))
		}
		second += 1 + r.IntN(longestStep)
	}
	return rows, want
}

func randomTable(r *rand.Rand, s style) (text string, want []curve) {
	rows, want := randomRows(r, s)
	if r.IntN(3) == 0 {
		slices.Reverse(rows)
	}
	header := s.row(
		pick(r, "time", "Timestamp", "DATE"),
		pick(r, "pod", "Name"),
		pick(r, "rss_mib", "RSS (MiB)", "Memory [MiB]"),
	)
	for range r.IntN(4) {
		at := r.IntN(len(rows))
		other := pick(r, "", header, "$ ./sample.sh", "memory still rising, it seems", "Note: 3 pods; 1 node")
		rows = slices.Insert(rows, at, other)
	}
	byteOrderMark := pick(r, "", "\ufeff")
	title := pick(r, "", "Memory of the agents")
	return byteOrderMark + strings.Join(slices.Concat([]string{title, header}, rows), s.newline) + s.newline, want
}

var _ = It("a sample of each format stays well formed when bytes of it are damaged", func() {
	paths, err := filepath.Glob("formats/testdata/*")
	Expect(err).NotTo(HaveOccurred())
	Expect(paths).NotTo(BeEmpty())
	for _, path := range paths {
		sample, err := os.ReadFile(path)
		Expect(err).NotTo(HaveOccurred())
		for seed := range uint64(25) {
			r := rand.New(rand.NewPCG(seed, 2))
			damaged := slices.Clone(sample[:len(sample)-r.IntN(len(sample)/2)])
			for range 1 + r.IntN(20) {
				damaged[r.IntN(len(damaged))] = damaged[r.IntN(len(damaged))]
			}
			Expect(checkWellFormed(damaged, every15s)).To(Succeed(), "%s, seed %d", path, seed)
		}
	}
})

var _ = Describe("a table saved in a random way", func() {
	It("gives the samples that were written, or names the flag that decides an ambiguity", func() {
		const tables = 600
		refused := 0
		for seed := range uint64(tables) {
			r := rand.New(rand.NewPCG(seed, 0))
			saved := randomStyle(r)
			text, want := randomTable(r, saved)
			about := fmt.Sprintf("seed %d: %q", seed, text)
			log, refusal := logs.Read(strings.NewReader(text), noOptions)
			if refusal != nil {
				refused++
				Expect(refusal).To(MatchError(MatchRegexp("--date-order|--decimal")), about)

				// A refusal is right only if the table also reads the other way, as other samples.
				other, err := logs.Read(strings.NewReader(text), saved.otherReading(refusal))
				Expect(err).NotTo(HaveOccurred(), about)
				Expect(curves(other)).NotTo(ConsistOf(want), about)

				log, err = logs.Read(strings.NewReader(text), saved.options())
				Expect(err).NotTo(HaveOccurred(), about)
			}
			Expect(curves(log)).To(ConsistOf(want), about)
		}
		Expect(refused).To(BeNumerically("<", tables/10))
	})

	It("stays well formed when bytes of it are damaged", func() {
		for seed := range uint64(400) {
			r := rand.New(rand.NewPCG(seed, 1))
			text, _ := randomTable(r, randomStyle(r))
			damaged := []byte(text)
			for range 1 + r.IntN(20) {
				damaged[r.IntN(len(damaged))] = damaged[r.IntN(len(damaged))]
			}
			Expect(checkWellFormed(damaged, noOptions)).To(Succeed(), "seed %d", seed)
		}
	})
})
