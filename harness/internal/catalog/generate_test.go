package catalog_test

import (
	"bytes"
	"go/format"
	"os"
	"strings"
	"text/template"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/gpusoak/gpusoak/harness/internal/across/compare"
	"github.com/gpusoak/gpusoak/harness/internal/catalog"
)

// Go lets nothing outside harness import the catalog, so the scenario reader, the
// simulator, the reports and the commands get copies of what they need. make update writes them.
const templates = `
{{- define "head" -}}
// Code generated from harness/internal/catalog by make update. DO NOT EDIT.

{{end}}

{{- define "sizes"}}
// sizePrefix is one power of a byte, in its binary and its decimal form.
type sizePrefix struct {
	binary string
	binaryBytes int64
	decimal string
	decimalBytes int64
}

// sizePrefixes is indexed by power.
var sizePrefixes = []sizePrefix{
{{- range .Sizes}}
	{ {{- printf "%q, %d, %q, %d" .Binary .BinaryBytes .Decimal .DecimalBytes -}} },
{{- end}}
}
{{end}}

{{- define "quantity"}}{{template "head"}}package quantity
{{template "sizes" .}}{{end}}

{{- define "agent"}}{{template "head"}}package agent
{{template "sizes" .}}{{end}}

{{- define "checknames"}}{{template "head"}}// Package checknames has the checks that the commands refer to.
package checknames

// The checks, as they are spelled in results and scenario files.
const (
{{- range .Checks}}
	{{identifier .Name}} = "{{.Name}}"
{{- end}}
)

// NeedingNVML are the checks that need the driver's answers, and so a GPU.
var NeedingNVML = []string{
{{- range .Checks}}{{if .NVML}}
	{{identifier .Name}},
{{- end}}{{end}}
}

// All has every check of a run.
var All = []string{
{{- range .Checks}}
	{{identifier .Name}},
{{- end}}
}

// BroughtBy has the checks that a scenario gets with another.
var BroughtBy = map[string]string{
{{- range .Checks}}{{if .With}}
	{{identifier .Name}}: {{identifier .With}},
{{- end}}{{end}}
}

// Basis gives, for each check that only a comparison makes, the check whose figures it compares.
var Basis = map[string]string{
{{- range $check, $basis := .Basis}}
	"{{$check}}": {{identifier $basis}},
{{- end}}
}

// Comparable is the check that says why two runs cannot be compared.
const Comparable = "{{.Comparable}}"

// LeakMetrics are the metrics that the leak check judges.
var LeakMetrics = []string{
{{- range .Metrics}}{{if ne .Name $.Unjudged}}
	"{{.Name}}",
{{- end}}{{end}}
}
{{end}}

{{- define "document"}}{{template "head"}}package document

// The checks, as they are spelled in results.
const (
{{- range .Checks}}
	check{{identifier .Name}} = "{{.Name}}"
{{- end}}
)

// metricLabels has the metrics that do not go by their names.
var metricLabels = map[string]string{
{{- range .Metrics}}{{if .Label}}
	"{{.Name}}": "{{.Label}}",
{{- end}}{{end}}
}

// eventLabels has one event of each trigger that every run measures.
var eventLabels = map[string]string{
{{- range .Triggers}}
	"{{.Name}}": "{{.Label}}",
{{- end}}
}
{{end}}

{{- define "scenarios"}}{{template "head"}}package scenarios

// checkNames are the checks that a scenario can ask for.
var checkNames = []string{
{{- range .Checks}}
	"{{.Name}}",
{{- end}}
}

// acceptableChecks are the checks whose findings a scenario can accept.
var acceptableChecks = []string{
{{- range .Checks}}{{if not .Required}}
	"{{.Name}}",
{{- end}}{{end}}
}

// metricNames are the metrics of findings.
var metricNames = []string{
{{- range .Metrics}}
	"{{.Name}}",
{{- end}}
}
{{end}}`

// identifier turns agent-alive into AgentAlive.
func identifier(name string) string {
	titled := cases.Title(language.English).String(name)
	return strings.NewReplacer("-", "", "Pid", "PID").Replace(titled)
}

var _ = DescribeTable("the generated copies are current",
	func(name, path string) {
		tables := struct {
			Metrics    []catalog.Metric
			Triggers   []catalog.Trigger
			Checks     []catalog.Check
			Sizes      []catalog.SizePrefix
			Basis      map[string]string
			Comparable string
			Unjudged   catalog.MetricName
		}{
			catalog.Metrics, catalog.Triggers, catalog.Checks, catalog.SizePrefixes,
			compare.Basis, compare.ComparableCheck, catalog.WorkingSet,
		}
		var source bytes.Buffer
		parsed, err := template.New("").Funcs(template.FuncMap{"identifier": identifier}).Parse(templates)
		Expect(err).NotTo(HaveOccurred())
		Expect(parsed.ExecuteTemplate(&source, name, tables)).To(Succeed())
		want, err := format.Source(source.Bytes())
		Expect(err).NotTo(HaveOccurred())

		path = "../../../" + path
		if os.Getenv("UPDATE_GOLDEN") != "" {
			Expect(os.WriteFile(path, want, 0o644)).To(Succeed())
		}
		stored, err := os.ReadFile(path)
		Expect(err).NotTo(HaveOccurred())
		Expect(string(stored)).To(Equal(string(want)), "run make update")
	},
	Entry(nil, "scenarios", "scenarios/names_generated.go"),
	Entry(nil, "quantity", "scenarios/internal/quantity/sizes_generated.go"),
	Entry(nil, "checknames", "cmd/internal/checknames/names_generated.go"),
	Entry(nil, "document", "reports/internal/document/names_generated.go"),
	Entry(nil, "agent", "workloads/sim/internal/agent/sizes_generated.go"),
)
