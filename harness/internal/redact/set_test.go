package redact_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/redact"
)

var _ = Describe("secrets", func() {
	DescribeTable("in a scenario's environment are all values except the plainly harmless",
		func(name, value string, harmless bool) {
			Expect(redact.Harmless(name, value)).To(Equal(harmless))
		},
		Entry(nil, "CUDA_DEVICE_SM_LIMIT", "10", true),
		Entry(nil, "CUDA_DEVICE_MEMORY_LIMIT", "2048m", true),
		Entry(nil, "PYTHONPATH", "/opt/site", true),
		Entry(nil, "DATABASE", "anything else", false),
		Entry(nil, "DOOR_PIN", "1234", false),
	)

	It("are masked wherever they appear, the longest first and each line separately", func() {
		var set redact.Set
		set.AddDeclared(map[string]string{"A": "sesame", "B": "sesame-seed", "PEM": "first line\nsecond line"})
		set.AddInherited([]string{"HF_TOKEN=hf_abcdef", "EDITOR=nano", "PWD=/srv/work", "TOKENIZERS_PARALLELISM=false"})
		masked := set.Mask("sesame-seed sesame second line hf_abcdef nano /srv/work false")
		Expect(masked).To(Equal("*** *** *** *** nano /srv/work false"))
	})

	DescribeTable("leave the name of an open log that a variable gave", func(value, path, masked string) {
		var set redact.Set
		set.AddDeclared(map[string]string{"WHERE": value, "PASSWORD": "sesame"})
		Expect(set.MaskFile(path)).To(Equal(masked))
	},
		Entry(nil, "/srv/engine.log", "/srv/engine.log", "/srv/engine.log"),
		Entry(nil, "/srv/sesame.log", "/srv/sesame.log", "/srv/***.log"),
		Entry(nil, "/srv/a8Zk31QpLx09Vb7TnM4c.log", "/srv/a8Zk31QpLx09Vb7TnM4c.log", "***"),
		Entry(nil, "/srv/store", "/srv/store", "***"),
	)

	It("include the credentials in a URL", func() {
		Expect(redact.Set{}.Mask("http://me:pw@127.0.0.1:9400/a@b")).To(Equal("http://***@127.0.0.1:9400/a@b"))
	})
})
