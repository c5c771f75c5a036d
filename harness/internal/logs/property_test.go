package logs_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/logs"
)

func pick[T string | int](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// A saving is one way for a person to save a table.
type saving struct {
	separator, decimal, thousands, layout, newline string
}

func randomSaving(r *rand.Rand) saving {
	s := saving{
		separator: pick(r, ",", ", ", ";", "\t", " | "), decimal: pick(r, ".", ","), newline: pick(r, "\n", "\r\n", "\r"),
		layout: pick(r, time.RFC3339, time.DateTime, time.UnixDate, time.RFC1123Z, "02/01/2006 15:04:05", "1/2/2006 3:04:05 PM", "2.1.2006 15:04:05"),
	}
	s.thousands = pick(r, "", "\u00a0", map[string]string{".": ",", ",": "."}[s.decimal])
	return s
}

// number writes eighths, which are exact in three decimals and so often in doubt.
func (s saving) number(value float64) string {
	whole, fraction, split := strings.Cut(strconv.FormatFloat(value, 'f', -1, 64), ".")
	if len(whole) > 3 {
		whole = whole[:len(whole)-3] + s.thousands + whole[len(whole)-3:]
	}
	if split {
		return whole + s.decimal + fraction
	}
	return whole
}

func (s saving) row(cells ...string) string {
	for i, cell := range cells {
		if strings.Contains(cell, strings.Trim(s.separator, " ")) {
			cells[i] = `"` + cell + `"`
		}
	}
	return strings.Join(cells, s.separator)
}

func randomTable(r *rand.Rand) (text string, want []curve) {
	s := randomSaving(r)
	want = []curve{{Name: "api", Metric: "memory"}, {Name: "db-0", Metric: "memory"}}
	start := time.Date(2026, time.Month(1+r.IntN(12)), 1+r.IntN(28), r.IntN(24), r.IntN(60), 0, 0, time.UTC)
	step, level := pick(r, 5, 600, 40_000, 200_000), pick(r, 20, 990, 30_000)
	var rows []string
	for i, second := 0, 0; i < 6+r.IntN(20); i, second = i+1, second+1+r.IntN(step) {
		for j := range want {
			value := float64(level) + float64(r.IntN(200))/8
			want[j].Seconds, want[j].Values = append(want[j].Seconds, float64(second)), append(want[j].Values, value*mib)
			rows = append(rows, s.row(start.Add(time.Duration(second)*time.Second).Format(s.layout), want[j].Name, s.number(value)))
		}
	}
	if r.IntN(3) == 0 {
		slices.Reverse(rows)
	}
	header := s.row(pick(r, "time", "Timestamp", "DATE"), pick(r, "pod", "Name"), pick(r, "rss_mib", "RSS (MiB)", "Memory [MiB]"))
	for range r.IntN(4) {
		rows = slices.Insert(rows, r.IntN(len(rows)), pick(r, "", header, "$ ./sample.sh", "memory still rising, it seems", "Note: 3 pods; 1 node"))
	}
	return pick(r, "", "\ufeff") + strings.Join(slices.Concat([]string{pick(r, "", "Memory of the agents"), header}, rows), s.newline) + s.newline, want
}

var _ = Describe("a table saved in a random way", func() {
	It("gives the samples that were written, or names the flag that settles its doubt", func() {
		const tables = 600
		refused := 0
		for seed := range uint64(tables) {
			text, want := randomTable(rand.New(rand.NewPCG(seed, 0)))
			about := fmt.Sprintf("seed %d: %q", seed, text)
			log, err := logs.Read(strings.NewReader(text), none)
			if err != nil {
				Expect(err).To(MatchError(MatchRegexp("--date-order|--decimal")), about)
				refused++
				continue
			}
			Expect(curves(log)).To(ConsistOf(want), about)
		}
		Expect(refused).To(BeNumerically("<", tables/10))
	})

	It("stays well formed when bytes of it are damaged", func() {
		for seed := range uint64(400) {
			r := rand.New(rand.NewPCG(seed, 1))
			text, _ := randomTable(r)
			damaged := []byte(text)
			for range 1 + r.IntN(20) {
				damaged[r.IntN(len(damaged))] = damaged[r.IntN(len(damaged))]
			}
			Expect(flawIn(damaged, none)).To(Succeed(), "seed %d", seed)
		}
	})
})
