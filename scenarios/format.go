package scenarios

import (
	"reflect"

	"github.com/gpusoak/gpusoak/scenarios/internal/quantity"
	"github.com/gpusoak/gpusoak/scenarios/internal/yamlstruct"
)

// formatVersion is the only version of the file format so far.
const formatVersion = 1

// YAML returns the scenario as canonical text, with its defaults written out.
// Parse reads it back to an equal value, if the scenario is valid and has the
// names that Parse would otherwise fill in.
func (s *Scenario) YAML() []byte {
	return yamlstruct.Encode(fileFormat(), s)
}

// Schema returns the JSON Schema of scenario files, for editors. It covers keys,
// types and legal values; the rules between keys are left to Parse.
func Schema() []byte {
	return yamlstruct.Schema[Scenario](fileFormat(), "gpusoak scenario")
}

// fileFormat is built on each call, so that workers, which link this package
// and never use it, pay nothing at start-up.
func fileFormat() yamlstruct.Format {
	budget := yamlstruct.NewCodec("5MiB/d", ParseBudget, formatBudget)
	budget.Several = true
	terminalSize := yamlstruct.NewCodec("80x24", ParseTerminalSize, TerminalSize.String)
	terminalSize.True = true
	return yamlstruct.Format{
		Codecs: []yamlstruct.Codec{
			yamlstruct.NewCodec("30s", ParseDuration, quantity.FormatDuration),
			yamlstruct.NewCodec("512MiB", ParseSize, formatSize),
			yamlstruct.NewCodec("20/s", ParseRate, formatRate),
			yamlstruct.NewCodec("HUP", ParseSignal, Signal.String),
			terminalSize,
			yamlstruct.NewCodec("2GiB-h", ParseByteHours, formatByteHours),
			budget,
		},
		Defaults: []reflect.Value{reflect.ValueOf(defaultScenario()), reflect.ValueOf(defaultChurn())},
		Keys:     keys(),
	}
}
