package cli

import (
	"errors"

	"github.com/spf13/cobra"
)

// Takes checks a command's count of arguments, and names what is missing. A
// negative most is no bound.
func Takes(what string, least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return errors.New(cmd.Name() + " takes " + what + "; see " + cmd.CommandPath() + " --help")
		}
		return nil
	}
}
