package logs_test

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/logs"
)

func TestLogs(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Logs")
}

const (
	kib = 1 << 10
	mib = 1 << 20
	gib = 1 << 30
)

var none logs.Options

func read(text string, opts logs.Options) *logs.Log {
	GinkgoHelper()
	log, err := logs.Read(strings.NewReader(text), opts)
	Expect(err).NotTo(HaveOccurred())
	return log
}

// A curve is the part of a series that most specs are about.
type curve struct {
	Name, Metric    string
	Seconds, Values []float64
}

// of makes a curve from pairs of a second and a value in the unit.
func of(name, metric string, unit float64, pairs ...float64) curve {
	c := curve{Name: name, Metric: metric}
	for i := 0; i < len(pairs); i += 2 {
		c.Seconds, c.Values = append(c.Seconds, pairs[i]), append(c.Values, float64(int64(pairs[i+1]*unit+0.5)))
	}
	return c
}

func memory(name string, unit float64, pairs ...float64) curve {
	return of(name, "memory", unit, pairs...)
}

func curves(log *logs.Log) []curve {
	var all []curve
	for _, s := range log.Series {
		all = append(all, curve{s.Name, s.Metric, s.Seconds, s.Values})
	}
	return all
}

func readsAs(text string, opts logs.Options, format string, want ...curve) {
	GinkgoHelper()
	log := read(text, opts)
	Expect(curves(log)).To(ConsistOf(want))
	Expect(log.Format).To(Equal(format))
}

func refuses(text string, opts logs.Options, words ...string) {
	GinkgoHelper()
	_, err := logs.Read(strings.NewReader(text), opts)
	for _, word := range words {
		Expect(err).To(MatchError(ContainSubstring(word)))
	}
}
