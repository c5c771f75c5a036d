package result_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/result"
)

const schemaFile = "../../docs/schema/result.schema.json"

func TestResult(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Result")
}

// comments holds this package's doc comments, under the keys Type and Type.Field.
type comments map[string]string

func readComments() comments {
	all := comments{}
	files, err := filepath.Glob("*.go")
	Expect(err).NotTo(HaveOccurred())
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
		Expect(err).NotTo(HaveOccurred())
		var doc, owner string
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.GenDecl:
				doc = node.Doc.Text()
			case *ast.TypeSpec:
				owner = node.Name.Name
				all[owner] = doc
			case *ast.StructType:
				for _, field := range node.Fields.List {
					for _, name := range field.Names {
						all[owner+"."+name.Name] = field.Doc.Text() + field.Comment.Text()
					}
				}
			}
		}
	}
	return all
}

func (c comments) of(name string) string { return strings.Join(strings.Fields(c[name]), " ") }

// schema leaves every object open, and every list of values but the verdicts: a
// later gpusoak may add keys, checks and metrics.
func (c comments) schema() *jsonschema.Schema {
	GinkgoHelper()
	metric := &jsonschema.Schema{Type: "string"}
	for _, m := range catalog.Metrics {
		metric.Examples = append(metric.Examples, m.Name)
	}
	verdict := &jsonschema.Schema{Type: "string", Enum: []any{result.Pass, result.Fail, result.Inconclusive}}
	schema, err := jsonschema.For[result.Result](&jsonschema.ForOptions{
		TypeSchemas: map[reflect.Type]*jsonschema.Schema{
			reflect.TypeFor[time.Time]():      {Type: "string", Format: "date-time"},
			reflect.TypeFor[result.Verdict](): verdict,
			reflect.TypeFor[result.Metric]():  metric,
		},
	})
	Expect(err).NotTo(HaveOccurred())
	c.describe(schema, reflect.TypeFor[result.Result]())
	return schema
}

// describe adds the Go comments to an inferred schema, and takes away the bounds that Go's types imply.
func (c comments) describe(schema *jsonschema.Schema, t reflect.Type) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	schema.Description = c.of(t.Name())
	schema.AdditionalProperties = nil
	schema.Minimum = nil
	schema.Maximum = nil
	if schema.Items != nil {
		c.describe(schema.Items, t.Elem())
	}
	if schema.Properties == nil {
		return
	}
	for field := range t.Fields() {
		key, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		property := schema.Properties[key]
		c.describe(property, field.Type)
		property.Description = cmp.Or(c.of(t.Name()+"."+field.Name), property.Description)
		// An optional field is left out, and so is never null.
		if options != "" && len(property.Types) > 0 {
			property.Type = property.Types[1]
			property.Types = nil
		}
		slices.Reverse(property.Types)
	}
}

func validate(text string) error {
	GinkgoHelper()
	data, err := os.ReadFile(schemaFile)
	Expect(err).NotTo(HaveOccurred())
	var schema jsonschema.Schema
	Expect(json.Unmarshal(data, &schema)).To(Succeed())
	resolved, err := schema.Resolve(nil)
	Expect(err).NotTo(HaveOccurred())
	var instance any
	Expect(json.Unmarshal([]byte(text), &instance)).To(Succeed())
	return resolved.Validate(instance)
}

func encoded(r *result.Result, err error) string {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	data, err := json.Marshal(r)
	Expect(err).NotTo(HaveOccurred())
	return string(data)
}

var _ = Describe("the JSON Schema", Ordered, func() {
	It("is current, in the docs and in the command", func() {
		schema := readComments().schema()
		schema.Schema = "http://json-schema.org/draft-07/schema#"
		schema.Title = "gpusoak result"
		schema.Description += " Values are in their metric's unit, and times are seconds from the start " +
			"of the run unless a name says otherwise. Later versions may add keys."
		text, err := json.MarshalIndent(schema, "", "  ")
		Expect(err).NotTo(HaveOccurred())
		for _, file := range []string{schemaFile, "../../cmd/gpusoak/result.schema.json"} {
			if os.Getenv("UPDATE_GOLDEN") != "" {
				Expect(os.WriteFile(file, append(text, '\n'), 0o644)).To(Succeed())
			}
			Expect(os.ReadFile(file)).To(MatchJSON(text), "run make update")
		}
	})

	It("accepts a run and an analysis, with keys added later, and refuses what is no result", func() {
		log := "seconds,rss_mib\n"
		for i := range 200 {
			log += fmt.Sprintf("%d,%d\n", 60*i, 100+i)
		}
		for _, text := range []string{
			encoded(harness.Judge("../internal/record/bundle/testdata/version-1.tar.gz", harness.JudgeOptions{})),
			encoded(harness.Analyze([]string{"-"}, strings.NewReader(log), harness.LogOptions{},
				harness.JudgeOptions{Limit: 1 << 30})),
		} {
			Expect(validate(text)).To(Succeed())
			Expect(validate(strings.ReplaceAll(text, `"verdict":`, `"later":1,"verdict":`))).To(Succeed())
			Expect(validate(strings.ReplaceAll(text, `"verdict":"fail"`, `"verdict":"bad"`))).NotTo(Succeed())
			Expect(validate(strings.ReplaceAll(text, `"summary":`, `"later":`))).NotTo(Succeed())
		}
	})
})
