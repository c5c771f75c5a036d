package yamlstruct_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/scenarios/internal/document"
	"github.com/gpusoak/gpusoak/scenarios/internal/yamlstruct"
)

type sample struct {
	Ratio  float64 `yaml:"ratio"`
	Seed   int64   `yaml:"seed"`
	Strict *bool   `yaml:"strict"`
	GPUs   []int   `yaml:"gpus"`
	Hidden string  `yaml:"-"`
}

func decode(text string) (sample, *yamlstruct.Reading) {
	GinkgoHelper()
	root, mistakes := document.Read([]byte(text))
	Expect(mistakes).To(BeEmpty())
	var value sample
	reading := yamlstruct.Decode(yamlstruct.Format{}, root, &value)
	return value, reading
}

var _ = Describe("a struct that the format says nothing about", func() {
	It("is read, written and described from its tags alone", func() {
		const text = "ratio: 0.5\nseed: 7\nstrict: false\ngpus: [0, 2]\n"
		value, reading := decode(text)
		Expect(reading.Problems).To(BeEmpty())
		Expect(value).To(Equal(sample{Ratio: 0.5, Seed: 7, Strict: new(false), GPUs: []int{0, 2}}))
		Expect(string(yamlstruct.Encode(yamlstruct.Format{}, &value))).To(Equal(text))
		schema := string(yamlstruct.Schema[sample](yamlstruct.Format{}, ""))
		Expect(schema).To(And(ContainSubstring(`"gpus"`), Not(ContainSubstring(`"-"`))))
	})

	It("drops problems that follow from a value it could not read, and places the others", func() {
		_, reading := decode("ratio: 1\ngpus:\n  - 0\n  - x\n")
		reading.Add("gpus", "follows")
		reading.Add("gpus[1]", "follows")
		reading.Add("gpus[0].deeper", "stands")
		Expect(reading.Problems).To(Equal([]yamlstruct.Problem{
			{Path: "gpus[1]", Line: 4, Cause: `"x" is not a whole number`},
			{Path: "gpus[0].deeper", Line: 3, Cause: "stands"},
		}))
	})
})
