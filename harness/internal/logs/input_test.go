package logs_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"strings"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/gpusoak/gpusoak/harness/internal/logs"
)

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text) // a Buffer cannot fail
	_ = w.Close()
	return packed.String()
}

func encoded(e encoding.Encoding, text string) string {
	out, err := e.NewEncoder().String(text)
	if err != nil {
		panic(err)
	}
	return out
}

// endless repeats a text for ever.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

var _ = Describe("input", func() {
	const plain = "t_s,pod,rss_kb\n0,café,1\n5,café,2\n"

	DescribeTable("is unwrapped", func(stored string) {
		log, err := logs.Read(iotest.OneByteReader(strings.NewReader(stored)), none)
		Expect(err).NotTo(HaveOccurred())
		Expect(curves(log)).To(ConsistOf(memory("café", kib, 0, 1, 5, 2)))
		Expect(log.Skipped).To(BeZero())
	},
		Entry("gzip in two members", gzipped(plain[:20])+gzipped(plain[20:])),
		Entry("zstd", string(zstd.EncodeTo(nil, []byte(plain)))),
		Entry("UTF-8 with a mark", "\ufeff"+plain),
		Entry("UTF-16 with a mark, in gzip", gzipped(encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), plain))),
		Entry("UTF-16 with none", encoded(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), plain)),
		Entry("Windows-1252", encoded(charmap.Windows1252, plain)),
		Entry("CR", strings.ReplaceAll(plain, "\n", "\r")),
		Entry("colours and a decomposed accent", strings.Replace(plain, "café", "\x1b[32mcafe\u0301\x1b[0m", 1)),
	)

	DescribeTable("is refused", refuses,
		Entry("when empty", "\n \n", none, "empty"),
		Entry("when its gzip is cut", gzipped(plain)[:len(gzipped(plain))-6], none, "gzip", "cut short"),
		Entry("as a workbook", "PK\x03\x04rest", none, "CSV"),
		Entry("as a binary", "\x7fELF\x02\x01\x01\x03\x02\x01", none, "not text"),
		Entry("in another format than the flag's", "api 8m 10Mi\n", logs.Options{Format: "mprof"}, "--input-format"),
	)

	DescribeTable("that never ends is refused", func(text, want string) {
		_, err := logs.Read(&endless{text: text}, none)
		Expect(err).To(MatchError(ContainSubstring(want)))
	},
		Entry("as one line", strings.Repeat("x", 4096), "line 1: longer than the limit of 1 MiB"),
		Entry("as blank lines", "\n", "without a sample"),
	)

	It("is refused at the first series too many", func() {
		var text strings.Builder
		text.WriteString("t_s,pod,rss_kb\n")
		for i := range 10_500 {
			fmt.Fprintf(&text, "0,p%d,1\n", i)
		}
		refuses(text.String(), none, "line 10002", "10000 series")
	})

	It("is refused past its decompressed size", func() {
		Expect(logs.Unwrap(gzipped(strings.Repeat(plain, 100_000)), mib)).To(MatchError(ContainSubstring("limit of 1 MiB when decompressed")))
	})
})

var _ = DescribeTable("an illegal option is refused with the legal values", func(opts logs.Options, flag, legal string) {
	Expect(opts.Validate()).To(MatchError(And(HavePrefix(flag), ContainSubstring(legal))))
},
	Entry(nil, logs.Options{Format: "xml"}, "--input-format", "pidstat"),
	Entry(nil, logs.Options{Unit: "bits"}, "--unit", "MiB"),
	Entry(nil, logs.Options{TimeUnit: "weeks"}, "--time-unit", "min"),
	Entry(nil, logs.Options{DateOrder: "ymd"}, "--date-order", "dmy"),
	Entry(nil, logs.Options{Decimal: "dot"}, "--decimal", "point"),
	Entry(nil, logs.Options{Interval: -1}, "--interval", "15s"),
	Entry(nil, logs.Options{ValueColumns: []string{"0"}}, "--column", "from 1"),
)
