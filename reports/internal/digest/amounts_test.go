package digest_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/reports/internal/digest"
)

func TestDigest(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Digest")
}

var _ = DescribeTable("Duration", func(seconds float64, want string) {
	Expect(digest.Duration(seconds)).To(Equal(want))
},
	Entry(nil, 0.0, "0s"),
	Entry(nil, 0.00042, "420µs"),
	Entry(nil, 2.54, "2.5s"),
	Entry(nil, 59.7, "1m"),
	Entry(nil, -90.0, "-1m 30s"),
	Entry(nil, 3599.9, "1h"),
	Entry(nil, 13.5*86400, "13d 12h"),
	Entry(nil, 3650.0*86400, "10 years"),
)

var _ = DescribeTable("Count", func(n int, want string) {
	Expect(digest.Count(n, "process")).To(Equal(want))
},
	Entry(nil, 1, "1 process"),
	Entry(nil, 999, "999 processes"),
	Entry(nil, 1234567, "1,234,567 processes"),
	Entry(nil, -100, "-100 processes"),
)
