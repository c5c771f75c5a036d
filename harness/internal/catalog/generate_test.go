package catalog_test

import (
	"bytes"
	"go/format"
	"os"
	"text/template"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
)

// Go lets nothing outside harness import the catalog, so the scenario reader, the
// simulator and the kubectl plugin get copies of what they need. make update writes them.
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

{{- define "plan"}}{{template "head"}}package plan

// nvmlChecks are the checks that need the driver's answers, and so a GPU.
var nvmlChecks = []string{
{{- range .Checks}}{{if .NVML}}
	"{{.Name}}",
{{- end}}{{end}}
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

var _ = DescribeTable("the generated copies are current",
	func(name, path string) {
		tables := struct {
			Metrics []catalog.Metric
			Checks  []catalog.Check
			Sizes   []catalog.SizePrefix
		}{catalog.Metrics, catalog.Checks, catalog.SizePrefixes}
		var source bytes.Buffer
		Expect(template.Must(template.New("").Parse(templates)).ExecuteTemplate(&source, name, tables)).To(Succeed())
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
	Entry(nil, "plan", "cmd/kubectl-gpusoak/internal/plan/checks_generated.go"),
	Entry(nil, "agent", "workloads/sim/internal/agent/sizes_generated.go"),
)
