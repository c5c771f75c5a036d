package parcel_test

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/cmd/internal/parcel"
)

func TestParcel(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "parcel")
}

// forged makes a parcel of empty entries, with the right checksums. It stops at an entry that has a size.
func forged(entries ...tar.Header) []byte {
	var data bytes.Buffer
	var sums string
	archive := tar.NewWriter(&data)
	for _, entry := range entries {
		Expect(archive.WriteHeader(&entry)).To(Succeed())
		if entry.Size > 0 {
			return data.Bytes()
		}
		sums += fmt.Sprintf("%x  %s\n", sha256.Sum256(nil), entry.Name)
	}
	Expect(archive.WriteHeader(&tar.Header{Name: "SHA256SUMS", Size: int64(len(sums))})).To(Succeed())
	Expect(archive.Write([]byte(sums))).Error().NotTo(HaveOccurred())
	Expect(archive.Close()).To(Succeed())
	return data.Bytes()
}

var _ = Describe("a parcel", func() {
	rows := strings.Repeat("a row\n", 1000)
	var packed []byte
	var outer, to string

	BeforeEach(func() {
		from := GinkgoT().TempDir()
		Expect(os.Mkdir(filepath.Join(from, "logs"), 0o755)).To(Succeed())
		files := map[string]string{
			"header.json":       "{}",
			"rows-000001.jsonl": rows,
			"logs/agent.log":    "",
			"report.html":       "<p>",
			"end.json.partial":  "{",
		}
		for name, text := range files {
			Expect(os.WriteFile(filepath.Join(from, name), []byte(text), 0o600)).To(Succeed())
		}
		Expect(os.Symlink("header.json", filepath.Join(from, "link"))).To(Succeed())
		var data bytes.Buffer
		Expect(parcel.Pack(&data, from)).To(Succeed())
		packed = data.Bytes()
		outer = GinkgoT().TempDir()
		to = filepath.Join(outer, "run")
		Expect(os.Mkdir(to, 0o755)).To(Succeed())
	})

	It("carries a record without its reports, with checksums that sha256sum takes", func() {
		Expect(parcel.Unpack(bytes.NewReader(packed), to)).To(Equal(3))
		Expect(os.ReadFile(filepath.Join(to, "rows-000001.jsonl"))).To(BeEquivalentTo(rows))
		check := exec.Command("sha256sum", "--check", "SHA256SUMS")
		check.Dir = to
		check.Env = []string{}
		Expect(check.Output()).To(BeEquivalentTo("header.json: OK\nlogs/agent.log: OK\nrows-000001.jsonl: OK\n"))
	})

	It("has no files for a run that never began", func() {
		var data bytes.Buffer
		Expect(parcel.Pack(&data, filepath.Join(outer, "absent"))).To(Succeed())
		Expect(parcel.Unpack(&data, to)).To(BeZero())
	})

	It("is refused when it is cut short anywhere", func() {
		end := bytes.LastIndexByte(packed, '\n')
		for cut := end; cut >= 0; cut -= 256 {
			_, err := parcel.Unpack(bytes.NewReader(packed[:cut]), GinkgoT().TempDir())
			Expect(err).To(MatchError(parcel.ErrDamaged), "at %d", cut)
		}
	})

	It("is refused when a byte has changed", func() {
		changed := bytes.Replace(packed, []byte("a row"), []byte("a rov"), 1)
		Expect(parcel.Unpack(bytes.NewReader(changed), to)).Error().To(MatchError(ContainSubstring("do not match")))
	})

	It("is not blamed for a directory that cannot be written", func() {
		_, err := parcel.Unpack(bytes.NewReader(packed), filepath.Join(outer, "absent"))
		Expect(err).To(And(HaveOccurred(), Not(MatchError(parcel.ErrDamaged))))
	})

	DescribeTable("is refused, and writes nothing outside, when it has", func(why string, entries ...tar.Header) {
		_, err := parcel.Unpack(bytes.NewReader(forged(entries...)), to)
		Expect(err).To(And(MatchError(parcel.ErrDamaged), MatchError(ContainSubstring(why))))
		Expect(os.ReadDir(outer)).To(HaveLen(1))
	},
		Entry("a path that climbs", "no file of a record", tar.Header{Name: "../out"}),
		Entry("an absolute path", "no file of a record", tar.Header{Name: "/out"}),
		Entry("a link", "no file of a record", tar.Header{Name: "logs", Typeflag: tar.TypeSymlink, Linkname: ".."}),
		Entry("a pipe", "no file of a record", tar.Header{Name: "header.json", Typeflag: tar.TypeFifo}),
		Entry("a name twice", "no file of a record", tar.Header{Name: "a"}, tar.Header{Name: "a"}),
		Entry("a file for a folder", "no file of a record", tar.Header{Name: "a"}, tar.Header{Name: "a/b"}),
		Entry("a folder for a file", "no file of a record", tar.Header{Name: "a/b"}, tar.Header{Name: "a"}),
		Entry("a page of its own", "no file of a record", tar.Header{Name: "report.html"}),
		Entry("a hidden file", "no file of a record", tar.Header{Name: ".receipt.json"}),
		Entry("an escape in a name", `"a\x1b[2J"`, tar.Header{Name: "a\x1b[2J"}),
		Entry("a name that no file system takes", "no file of a record", tar.Header{Name: strings.Repeat("a", 256)}),
		Entry("a terabyte", "larger than", tar.Header{Name: "a", Size: 1 << 40}),
	)
})
