package scenarios_test

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/google/jsonschema-go/jsonschema"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/scenarios"
)

const (
	schemaFile    = "../docs/schema/scenario.schema.json"
	referenceFile = "../docs/scenarios.md"
)

// awkward returns text made of what YAML gives a meaning to.
func awkward(random *rand.Rand) string {
	const characters = "!\"#$%&'()*+,-./:;<>?@[\\]^_`{|}~ \t\n\r\a\b\v\f\x1b\x7faeEux019é日😀" +
		"\u0085\u00a0\u2028\ufeff\ufffd\U000e0001"
	pieces := append(strings.Split(characters, ""), "\xff", "null", "true", "no", "---", "...", "<<", ": ", " #",
		"- ", "--", "535.10", "0x1F", ".inf", "!!str", "  ")
	var text strings.Builder
	for range 1 + random.IntN(5) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

var _ = Describe("YAML", func() {
	It("reads back to an equal scenario for the built-ins and the fixtures, fitted or not", func() {
		for _, name := range append(scenarios.Names(), contractFile, everyKeyFile) {
			scenario := load(name)
			Expect(parse(string(scenario.YAML()))).To(Equal(scenario))
			Expect(scenario.Fit(7 * time.Hour)).To(Succeed())
			Expect(parse(string(scenario.YAML()))).To(Equal(scenario))
		}
	})

	It("reads back whatever strings and numbers hold", func() {
		random := rand.New(rand.NewPCG(1, 2))
		scenario := load(everyKeyFile)
		for range 500 {
			scenario.Name = awkward(random)
			scenario.Description = awkward(random)
			scenario.Phases[0].Name = awkward(random)
			scenario.Accept[0].Subject = awkward(random)
			scenario.Inject.Env = map[string]string{awkward(random): awkward(random), awkward(random): ""}
			scenario.Rest = time.Duration(random.Int64N(1e13))
			scenario.Budget = scenarios.Budget{PerHour: random.ExpFloat64() * 1e6, PerScrape: random.Float64()}
			scenario.Phases[0].Scrapes = scenarios.Rate(0.01 + random.ExpFloat64())
			agent := &scenario.Agents[0]
			agent.Name = awkward(random)
			agent.Version = awkward(random)
			agent.Limit = scenarios.Size(random.Int64N(1 << 40))
			agent.Command = []string{awkward(random), "", awkward(random), awkward(random)}

			Expect(scenario.Validate()).To(Succeed())
			text := string(scenario.YAML())
			Expect(parse(text)).To(Equal(scenario), text)
		}
	})

	It("is plain block YAML with the defaults written out", func() {
		Expect(string(parse(phase("churn: {rate: 30/min, lifetime: 0s}")).YAML())).To(Equal(`version: 1
name: soak
sample: 1s
repeat: 1
phases:
  - name: phase-1
    duration: 1m
    churn:
      rate: 30/min
      parallel: 10
      lifetime: 0s
      memory: 4MiB
      exits: [clean]
grace: 10s
`))
	})
})

var _ = Describe("Schema", func() {
	var schema jsonschema.Schema
	BeforeEach(func() { Expect(json.Unmarshal(scenarios.Schema(), &schema)).To(Succeed()) })

	validate := func(text string) error {
		GinkgoHelper()
		resolved, err := schema.Resolve(nil)
		Expect(err).NotTo(HaveOccurred())
		var instance any
		Expect(yaml.Unmarshal([]byte(text), &instance)).To(Succeed())
		return resolved.Validate(instance)
	}

	It("accepts the built-ins and the fixtures, as written and in canonical form", func() {
		for _, name := range scenarios.Names() {
			source, err := scenarios.Source(name)
			Expect(err).NotTo(HaveOccurred())
			Expect(validate(string(source))).To(Succeed(), name)
		}
		for _, file := range []string{contractFile, everyKeyFile} {
			Expect(validate(read(file))).To(Succeed(), file)
			Expect(validate(string(load(file).YAML()))).To(Succeed(), file)
		}
	})

	It("refuses unknown keys and values", func() {
		for _, text := range []string{
			"version: 1",
			minimal + "repaet: 1",
			minimal + "checks: [lek]",
			agent("command: a b"),
			phase("workers: [{memory: 1g, duty: 101}]"),
		} {
			Expect(validate(text)).NotTo(Succeed(), text)
		}
	})

	It("describes every key, and so does the reference", func() {
		reference := read(referenceFile)
		rowOf := func(key string) string {
			return regexp.MustCompile("(?m)^\\| `" + key + "` \\|.*").FindString(reference)
		}
		var visit func(node *jsonschema.Schema, parent string)
		visit = func(node *jsonschema.Schema, parent string) {
			for key, property := range node.Properties {
				Expect(property.Description).NotTo(BeEmpty(), "describe %s in keys.go", key)
				// A key has a row of its own, or is named in its parent's.
				hasRow := strings.Contains(reference, "| `"+key+"` |") || strings.Contains(rowOf(parent), "`"+key+"`")
				Expect(hasRow).To(BeTrue(), "add a row for %s to %s", key, referenceFile)
				visit(property, key)
			}
			if node.Items != nil {
				visit(node.Items, parent)
			}
		}
		visit(&schema, "")
	})

	It("is the committed file", func() {
		if os.Getenv("UPDATE_GOLDEN") != "" {
			Expect(os.WriteFile(schemaFile, scenarios.Schema(), 0o644)).To(Succeed())
		}
		Expect(read(schemaFile)).To(Equal(string(scenarios.Schema())), "run make update")
	})
})

var _ = Describe("the reference", func() {
	It("has examples that parse", func() {
		examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(read(referenceFile), -1)
		Expect(examples).NotTo(BeEmpty())
		for _, example := range examples {
			Expect(parse(example[1]).Phases).NotTo(BeEmpty())
		}
	})
})

func FuzzParse(f *testing.F) {
	for _, file := range []string{contractFile, everyKeyFile} {
		data, err := os.ReadFile(file)
		NewWithT(f).Expect(err).NotTo(HaveOccurred())
		f.Add(data)
	}
	f.Add([]byte(aliasBomb(2, "{<<: [@, @], a: @}")))
	f.Fuzz(func(t *testing.T, data []byte) {
		g := NewWithT(t)
		scenario, err := scenarios.Parse("s.yaml", data)
		if err != nil {
			g.Expect(err.Error()).To(MatchRegexp(`^(s\.yaml:[1-9]\d*: \PC+\n?)+(and \d+ more)?$`))
			return
		}
		g.Expect(scenario.Validate()).To(Succeed())
		g.Expect(scenarios.Parse("s.yaml", scenario.YAML())).To(Equal(scenario))
	})
}
