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
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
)

func gzipped(plain string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, plain) // a Buffer cannot fail
	_ = w.Close()
	return packed.String()
}

func encoded(e encoding.Encoding, plain string) string {
	out, err := e.NewEncoder().String(plain)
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

var _ = Describe("a file", func() {
	const plain = "t_s,pod,rss_kb\n0,café,1\n5,café,2\n"

	DescribeTable("is decompressed and decoded", func(stored string) {
		log, err := logs.Read(iotest.OneByteReader(strings.NewReader(stored)), noOptions)
		Expect(err).NotTo(HaveOccurred())
		Expect(curves(log)).To(ConsistOf(memory("café", kib, 0, 1, 5, 2)))
		Expect(log.Skipped).To(BeZero())
	},
		Entry("gzip in two members", gzipped(plain[:20])+gzipped(plain[20:])),
		Entry("zstd", string(zstd.EncodeTo(nil, []byte(plain)))),
		Entry("UTF-8 with a byte order mark", "\ufeff"+plain),
		Entry("UTF-16 with a byte order mark, in gzip",
			gzipped(encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), plain))),
		Entry("UTF-16 without one", encoded(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), plain)),
		Entry("Windows-1252", encoded(charmap.Windows1252, plain)),
		Entry("CR", strings.ReplaceAll(plain, "\n", "\r")),
		Entry("colours and a decomposed accent", strings.Replace(plain, "café", "\x1b[32mcafe\u0301\x1b[0m", 1)),
	)

	DescribeTable("is refused", refuses,
		Entry("when empty", "\n \n", noOptions, "empty"),
		Entry("when its gzip is cut", gzipped(plain)[:len(gzipped(plain))-6], noOptions, "gzip", "cut short"),
		Entry("as a workbook", "PK\x03\x04rest", noOptions, "CSV"),
		Entry("as UTF-32", "\xff\xfe\x00\x00t\x00\x00\x00", noOptions, "UTF-32"),
		Entry("as a binary", "\x7fELF\x02\x01\x01\x03\x02\x01", noOptions, "not text"),
		Entry("in another format than the flag's", "api 8m 10Mi\n", logs.Options{Format: "mprof"}, "--input-format"),
	)

	DescribeTable("that never ends is refused", func(repeated, want string) {
		_, err := logs.Read(&endless{text: repeated}, noOptions)
		Expect(err).To(MatchError(ContainSubstring(want)))
	},
		Entry("as one line", strings.Repeat("x", 4096), "line 1: longer than the limit of 1 MiB"),
		Entry("as blank lines", "\n", "without a sample"),
	)

	It("is refused at the first series too many", func() {
		var rows strings.Builder
		rows.WriteString("t_s,pod,rss_kb\n")
		for i := range 10_500 {
			fmt.Fprintf(&rows, "0,p%d,1\n", i)
		}
		refuses(rows.String(), noOptions, "line 10002", "10000 series")
	})

	It("is refused past its decompressed size", func() {
		in, err := text.Open(strings.NewReader(gzipped(strings.Repeat(plain, 100_000))), mib)
		Expect(err).NotTo(HaveOccurred())
		defer in.Close()
		_, err = io.Copy(io.Discard, in)
		Expect(err).To(MatchError(ContainSubstring("limit of 1 MiB when decompressed")))
	})

	It("is read as UTF-8 when its first accent comes late", func() {
		log := read("t_s,pod,rss_kb\n"+strings.Repeat("\n", 20_000)+"0,café,1\n", noOptions)
		Expect(curves(log)).To(ConsistOf(memory("café", kib, 0, 1)))
	})
})

var _ = DescribeTable("an illegal option is refused with the legal values",
	func(options logs.Options, flag, legal string) {
		Expect(options.Validate()).To(MatchError(And(HavePrefix(flag), ContainSubstring(legal))))
	},
	Entry(nil, logs.Options{Format: "xml"}, "--input-format", "pidstat"),
	Entry(nil, logs.Options{Unit: "bits"}, "--unit", "MiB"),
	Entry(nil, logs.Options{TimeUnit: "weeks"}, "--time-unit", "min"),
	Entry(nil, logs.Options{DateOrder: "ymd"}, "--date-order", "dmy"),
	Entry(nil, logs.Options{Decimal: "dot"}, "--decimal", "point"),
	Entry(nil, logs.Options{Interval: -1}, "--interval", "15s"),
	Entry(nil, logs.Options{ValueColumns: []string{"0"}}, "--column", "from 1"),
)
