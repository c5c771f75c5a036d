package quantity_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/scenarios/internal/quantity"
)

func reads[T any](parse func(string) (T, error), want map[string]T) {
	GinkgoHelper()
	for text, value := range want {
		Expect(parse(text)).To(Equal(value), text)
	}
}

func refuses[T any](parse func(string) (T, error), causes map[string]string) {
	GinkgoHelper()
	for text, cause := range causes {
		explained := And(ContainSubstring(cause), ContainSubstring("write it like"))
		Expect(parse(text)).Error().To(MatchError(explained), text)
	}
}

var _ = Describe("a size", func() {
	It("is read as people type it", func() {
		reads(quantity.Size, map[string]int64{
			"512Mi": 512 << 20, "512 MiB": 512 << 20, "512m": 512 << 20, "512M": 512 << 20,
			" 512\u00a0mib ": 512 << 20, "1.5g": 3 << 29, ".5GiB": 1 << 29, "512MB": 512e6, "2kB": 2000,
			"2k": 2048, "1TiB": 1 << 40, "100 bytes": 100, "010MiB": 10 << 20, "0": 0, "536870912": 512 << 20,
		})
	})
	It("is never guessed", func() {
		refuses(quantity.Size, map[string]string{
			"": "empty", "512": "no unit", "-1MiB": "negative", "1,5g": "comma", "1,024MiB": "comma",
			"NaN": "number", "Inf": "number", "1.2.3g": "not a number", "5 mibs": "unit", "0x10": "unit",
			"8388608TiB": "too large", "0.1B": "too small", strings.Repeat("9", 1000) + "B": "too many digits",
		})
	})
})

var _ = Describe("a duration", func() {
	It("is read as people type it", func() {
		reads(quantity.Duration, map[string]time.Duration{
			"3d": 72 * time.Hour, "1h30m": 90 * time.Minute, "1H 30M": 90 * time.Minute,
			"2 days": 48 * time.Hour, "1w": 168 * time.Hour, "90 s": 90 * time.Second, "0.1h": 6 * time.Minute,
			"1500ms": 1500 * time.Millisecond, "1 hour 5 mins": 65 * time.Minute, "0": 0, "0s": 0,
			"1h0m0s": time.Hour,
		})
	})
	It("is never guessed", func() {
		refuses(quantity.Duration, map[string]string{
			"": "empty", "90": "no unit", "1h30": "no unit", "-5s": "negative", "1,5h": "comma", "1M": "months",
			"1y": "unit", "1:30": "unit", "30m1h": "largest to smallest", "1 000s": "no unit",
			"20000w": "too large", "nan": "number",
		})
	})
})

var _ = Describe("a rate", func() {
	It("is read as people type it", func() {
		reads(quantity.Rate, map[string]float64{
			"20/s": 20, "30/min": 0.5, "30/m": 0.5, "20 per second": 20, "1 / 5s": 0.2, "5Hz": 5,
			"MAX": math.Inf(1), "0": 0,
		})
	})
	It("is never guessed", func() {
		refuses(quantity.Rate, map[string]string{
			"20": "per what", "20/": "per what", "-2/s": "negative", "2,5/s": "comma", "1/0s": "zero",
			"inf/s": "number", "2k/s": "only a number",
		})
	})
})

var _ = Describe("a budget", func() {
	It("is read as people type it", func() {
		reads(quantity.Budget, map[string]quantity.Growth{
			"5MiB/day": {PerHour: 5 << 20 / 24.0}, "5 MiB per day": {PerHour: 5 << 20 / 24.0},
			"0.5MiB/h": {PerHour: 1 << 19}, "1KiB/process": {PerProcess: 1024}, "100B/scrape": {PerScrape: 100},
			"6MB/12h":                       {PerHour: 5e5},
			"1Mi/h,1k/process, 100B/scrape": {PerHour: 1 << 20, PerProcess: 1024, PerScrape: 100},
		})
	})
	It("is never guessed", func() {
		refuses(quantity.Budget, map[string]string{
			"": "empty", "0": "above zero", "0MiB/d": "above zero", "-1MiB/d": "negative", "5MiB": "per what",
			"5/d": "no unit", "1,5MiB/d": "comma", "5MiB/d,": "comma", "5MiB/d, 1MiB/h": "two budgets by time",
			"5MiB/month": "unit", "NaN/h": "number", "9999999TiB/s": "too large",
		})
	})
})

var _ = Describe("writing", func() {
	It("picks the spelling that a person would", func() {
		Expect(quantity.FormatSize(1536 << 20)).To(Equal("1536MiB"))
		Expect(quantity.FormatSize(500e6)).To(Equal("500MB"))
		Expect(quantity.FormatDuration(25*time.Hour + 1500*time.Millisecond)).To(Equal("1d1h1.5s"))
		Expect(quantity.FormatRate(1.0 / 60)).To(Equal("1/min"))
		growth := quantity.Growth{PerHour: 10 << 20 / 24.0, PerScrape: 100}
		Expect(quantity.FormatBudget(growth)).To(Equal("10MiB/d, 100B/scrape"))
	})
	It("reads back exactly at every magnitude", func() {
		random := rand.New(rand.NewPCG(1, 2))
		for range 1000 {
			count := random.Int64() >> random.IntN(63)
			Expect(quantity.Size(quantity.FormatSize(count))).To(Equal(count))
			Expect(quantity.Duration(quantity.FormatDuration(time.Duration(count)))).To(Equal(time.Duration(count)))

			amount := math.Exp(random.NormFloat64() * 6)
			Expect(quantity.Rate(quantity.FormatRate(amount))).To(Equal(amount))
			growth := quantity.Growth{PerHour: amount, PerProcess: float64(1 + count>>2)}
			Expect(quantity.Budget(quantity.FormatBudget(growth))).To(Equal(growth))
		}
	})
})
