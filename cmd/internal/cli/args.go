package cli

import (
	"errors"

	"github.com/spf13/cobra"
)

// Takes checks the number of a command's arguments. Its error says that the command
// takes what. A negative most means that there is no upper limit.
func Takes(what string, least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		tooMany := most >= 0 && len(args) > most
		if len(args) < least || tooMany {
			return errors.New(cmd.Name() + " takes " + what + "; see " + cmd.CommandPath() + " --help")
		}
		return nil
	}
}
