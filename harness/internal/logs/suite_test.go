package logs_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs"
)

func TestLogs(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "logs")
}

const (
	kib = catalog.KiB
	mib = catalog.MiB
	gib = catalog.GiB
)

var (
	noOptions logs.Options
	every15s  = logs.Options{Interval: 15 * time.Second}
)

// lines ends each of its arguments with a line end.
func lines(all ...string) string {
	return strings.Join(all, "\n") + "\n"
}

// hours converts seconds.
func hours(seconds ...float64) []float64 {
	var converted []float64
	for _, s := range seconds {
		converted = append(converted, s/3600)
	}
	return converted
}

func read(text string, options logs.Options) *logs.Log {
	GinkgoHelper()
	log, err := logs.Read(strings.NewReader(text), options)
	Expect(err).NotTo(HaveOccurred())
	return log
}

// A curve is the part of a series that most specs are about.
type curve struct {
	Subject string
	Metric  catalog.MetricName
	Hours   []float64
	Values  []float64
}

// newCurve takes pairs of a time in seconds and a value in the unit.
func newCurve(subject string, metric catalog.MetricName, unit float64, pairs ...float64) curve {
	c := curve{Subject: subject, Metric: metric}
	for pair := range slices.Chunk(pairs, 2) {
		c.Hours = append(c.Hours, hours(pair[0])...)
		c.Values = append(c.Values, math.Round(pair[1]*unit))
	}
	return c
}

func memory(subject string, unit float64, pairs ...float64) curve {
	return newCurve(subject, catalog.Memory, unit, pairs...)
}

// gpuMemory takes values in MiB.
func gpuMemory(subject string, pairs ...float64) curve {
	return newCurve(subject, catalog.GPUMemory, mib, pairs...)
}

func threads(subject string, pairs ...float64) curve {
	return newCurve(subject, catalog.Threads, 1, pairs...)
}

func descriptors(subject string, pairs ...float64) curve {
	return newCurve(subject, catalog.Descriptors, 1, pairs...)
}

func seriesCount(subject string, pairs ...float64) curve {
	return newCurve(subject, catalog.SeriesCount, 1, pairs...)
}

func curves(log *logs.Log) []curve {
	var all []curve
	for _, s := range log.Series {
		all = append(all, curve{s.Subject, s.Metric, s.Hours, s.Values})
	}
	return all
}

// readsAs returns the body of a table of logs that are recognised as the format, and give the curves.
func readsAs(format string) func(text string, options logs.Options, want ...curve) {
	return func(text string, options logs.Options, want ...curve) {
		log := read(text, options)
		Expect(curves(log)).To(ConsistOf(want))
		Expect(log.Format).To(Equal(format))
	}
}

// refuses expects an error that has all of the words.
func refuses(text string, options logs.Options, words ...string) {
	GinkgoHelper()
	_, err := logs.Read(strings.NewReader(text), options)
	for _, word := range words {
		Expect(err).To(MatchError(ContainSubstring(word)))
	}
}
