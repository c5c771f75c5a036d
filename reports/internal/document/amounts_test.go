package document

import (
	"testing"

	// Ginkgo's Fail would clash with this package's.
	"github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestDocument(t *testing.T) {
	RegisterFailHandler(ginkgo.Fail)
	ginkgo.RunSpecs(t, "Document")
}

var _ = ginkgo.DescribeTable("A duration is written in its two largest units", func(seconds float64, want string) {
	Expect(duration(seconds)).To(Equal(want))
},
	ginkgo.Entry(nil, 0.0, "0s"),
	ginkgo.Entry(nil, 0.00042, "420µs"),
	ginkgo.Entry(nil, 2.54, "2.5s"),
	ginkgo.Entry(nil, 59.7, "1m"),
	ginkgo.Entry(nil, -90.0, "-1m 30s"),
	ginkgo.Entry(nil, 3599.9, "1h"),
	ginkgo.Entry(nil, 13.5*day, "13d 12h"),
	ginkgo.Entry(nil, 3650.0*day, "10 years"),
)

var _ = ginkgo.DescribeTable("A count is written with its noun", func(n int, want string) {
	Expect(count(n, "process")).To(Equal(want))
},
	ginkgo.Entry(nil, 1, "1 process"),
	ginkgo.Entry(nil, 999, "999 processes"),
	ginkgo.Entry(nil, 1234567, "1,234,567 processes"),
	ginkgo.Entry(nil, -100, "-100 processes"),
)
