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
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/result"
)

const schemaFile = "../../docs/schema/result.schema.json"

func TestResult(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Result")
}

// comments has this package's, under Type and Type.Field.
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

// schema closes no object, and no list of values but the verdicts: a later
// gpusoak may add keys, checks and metrics.
func (c comments) schema(t reflect.Type) *jsonschema.Schema {
	switch t {
	case reflect.TypeFor[time.Time]():
		return &jsonschema.Schema{Type: "string", Format: "date-time"}
	case reflect.TypeFor[result.Verdict]():
		return &jsonschema.Schema{Type: "string", Description: c.of("Verdict"), Enum: []any{result.Pass, result.Fail, result.Inconclusive}}
	case reflect.TypeFor[result.Metric]():
		return &jsonschema.Schema{Type: "string", Description: c.of("Metric"), Examples: []any{
			result.Memory, result.Descriptors, result.Threads, result.Children, result.SeriesCount, result.GPUMemory,
		}}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return c.schema(t.Elem())
	case reflect.Slice:
		return &jsonschema.Schema{Type: "array", Items: c.schema(t.Elem())}
	case reflect.Struct:
		return c.object(t)
	case reflect.String:
		return &jsonschema.Schema{Type: "string"}
	case reflect.Bool:
		return &jsonschema.Schema{Type: "boolean"}
	case reflect.Float64:
		return &jsonschema.Schema{Type: "number"}
	}
	Expect(t.Kind()).To(BeElementOf(reflect.Int, reflect.Int64, reflect.Uint32, reflect.Uint64), "give %s a schema", t)
	return &jsonschema.Schema{Type: "integer"}
}

func (c comments) object(t reflect.Type) *jsonschema.Schema {
	object := &jsonschema.Schema{Type: "object", Description: c.of(t.Name()), Properties: map[string]*jsonschema.Schema{}}
	for field := range t.Fields() {
		key, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if key == "" || key == "-" {
			continue
		}
		property := c.schema(field.Type)
		property.Description = cmp.Or(c.of(t.Name()+"."+field.Name), property.Description)
		if options == "" {
			object.Required = append(object.Required, key)
			if kind := field.Type.Kind(); kind == reflect.Slice || kind == reflect.Pointer {
				property.Type, property.Types = "", []string{property.Type, "null"}
			}
		}
		object.Properties[key], object.PropertyOrder = property, append(object.PropertyOrder, key)
	}
	return object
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
		schema := readComments().schema(reflect.TypeFor[result.Result]())
		schema.Schema, schema.Title = "http://json-schema.org/draft-07/schema#", "gpusoak result"
		schema.Description += " Values are in bytes or counts, and times are seconds from the start of the run unless a name says otherwise. Later versions may add keys."
		text, err := json.MarshalIndent(schema, "", "  ")
		Expect(err).NotTo(HaveOccurred())
		for _, file := range []string{schemaFile, "../../cmd/gpusoak/result.schema.json"} {
			if os.Getenv("UPDATE_GOLDEN") != "" {
				Expect(os.WriteFile(file, append(text, '\n'), 0o644)).To(Succeed())
			}
			Expect(os.ReadFile(file)).To(MatchJSON(text), "rewrite it with UPDATE_GOLDEN=1 go test ./harness/result")
		}
	})

	It("accepts a run and an analysis, with keys added later, and refuses what is no result", func() {
		log := "seconds,rss_mib\n"
		for i := range 200 {
			log += fmt.Sprintf("%d,%d\n", 60*i, 100+i)
		}
		for _, text := range []string{
			encoded(harness.Judge("../internal/record/bundle/testdata/version-1.tar.gz", harness.JudgeOptions{})),
			encoded(harness.Analyze([]string{"-"}, strings.NewReader(log), harness.LogOptions{}, harness.JudgeOptions{Limit: 1 << 30})),
		} {
			Expect(validate(text)).To(Succeed())
			Expect(validate(strings.ReplaceAll(text, `"verdict":`, `"later":1,"verdict":`))).To(Succeed())
			Expect(validate(strings.ReplaceAll(text, `"verdict":"fail"`, `"verdict":"bad"`))).NotTo(Succeed())
			Expect(validate(strings.ReplaceAll(text, `"summary":`, `"later":`))).NotTo(Succeed())
		}
	})
})
