package main

import (
	_ "embed"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/cmd/internal/saved"
	"github.com/gpusoak/gpusoak/scenarios"
)

// resultSchema is embedded, not built at run time, because its descriptions come
// from comments in the source. The specs of harness/result generate the file.
//
//go:embed result.schema.json
var resultSchema []byte

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "schema scenario|result",
		Short:     "Print the JSON Schema of scenario files or of " + saved.ResultFile,
		Example:   "  gpusoak schema scenario > scenario.schema.json\n  gpusoak schema result",
		Args:      cli.Takes("scenario or result", 1, 1),
		ValidArgs: []string{"scenario", "result"},
		RunE: func(_ *cobra.Command, args []string) (err error) {
			switch args[0] {
			case "scenario":
				_, err = a.stdout.Write(scenarios.Schema())
			case "result":
				_, err = a.stdout.Write(resultSchema)
			default:
				err = fmt.Errorf("unknown schema %q: use scenario or result", args[0])
			}
			return err
		},
	}
}
