package formats_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/logs"
	"github.com/gpusoak/gpusoak/harness/internal/logs/formats"
)

func TestFormats(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "formats")
}

// samplePaths returns the files in testdata by the name before their first dot.
func samplePaths() map[string][]string {
	GinkgoHelper()
	files, err := os.ReadDir("testdata")
	Expect(err).NotTo(HaveOccurred())
	paths := map[string][]string{}
	for _, file := range files {
		format, _, _ := strings.Cut(file.Name(), ".")
		paths[format] = append(paths[format], filepath.Join("testdata", file.Name()))
	}
	return paths
}

var _ = Describe("the list of formats", func() {
	It("has each name once, and the format of every sample", func() {
		var sampled []string
		for format := range samplePaths() {
			sampled = append(sampled, format)
		}
		Expect(formats.Names()).To(ConsistOf(sampled))
	})

	for _, format := range formats.Names() {
		It("has a sample that is recognised as "+format+", and reads the same with --input-format", func() {
			paths := samplePaths()[format]
			Expect(paths).NotTo(BeEmpty(), "add a sample such as testdata/%s.txt", format)
			for _, path := range paths {
				sample, err := os.ReadFile(path)
				Expect(err).NotTo(HaveOccurred())
				recognised, err := logs.Read(bytes.NewReader(sample), logs.Options{})
				Expect(err).NotTo(HaveOccurred(), path)
				Expect(recognised.Format).To(Equal(format), path)
				Expect(recognised.Skipped).To(BeZero(), path)
				Expect(logs.Read(bytes.NewReader(sample), logs.Options{Format: format})).To(Equal(recognised), path)
			}
		})
	}
})
