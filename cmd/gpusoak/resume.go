package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gpusoak/gpusoak/cmd/internal/version"
	"github.com/gpusoak/gpusoak/harness"
)

// bindLongRun adds the flags of run and watch that a long run needs.
func (f *soakFlags) bindLongRun(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.resume, "resume", "",
		"go on with the unfinished run in the directory `RUN`; alone, or with the arguments that began it")
	cmd.Flags().BoolVar(&f.config.Continue, "continue", false,
		"with --out: start the run, resume it if it is there, or give its verdict again if it has finished")
	cmd.Flags().BoolVar(&f.config.EnforceLimit, "enforce-limit", false,
		"stop a launched agent whose memory passes its limit")
	_ = cmd.MarkFlagDirname("resume") // it fails only for a flag that does not exist
}

// validateContinue finds the flags that --continue lacks, or cannot go with.
func (f *soakFlags) validateContinue() error {
	switch {
	case !f.config.Continue:
	case f.resume != "":
		return errors.New("--continue resumes the run in --out by itself, so leave --resume away")
	case f.config.Dir == "":
		return errors.New("--continue needs --out, to know where the run is")
	case f.Bisect:
		return errors.New("--continue cannot go with --bisect, which needs a new run at each step")
	}
	return nil
}

// flagsBesideResume may be given with a bare --resume, as they do not change the scenario.
var flagsBesideResume = []string{
	"verbose", "resume", "format", "inconclusive", "only", "bisect", "listen", "driver", "driver-root",
}

// resumeStored goes on with a run, with the scenario and settings that its directory holds.
func (a *app) resumeStored(cmd *cobra.Command, f *soakFlags) error {
	if err := f.validateContinue(); err != nil {
		return err
	}
	var refused error
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains(flagsBesideResume, flag.Name) {
			refused = fmt.Errorf("--%s cannot change a run that has begun: "+
				"give --resume alone, or with all the arguments that began the run", flag.Name)
		}
	})
	dir, err := filepath.Abs(f.resume)
	if refused != nil || err != nil {
		return errors.Join(refused, err)
	}
	config, workDir, err := harness.Stored(dir)
	if err != nil {
		return err
	}
	if err := f.validateGate(config.Scenario); err != nil {
		return err
	}
	if cmd.Flags().Changed("driver") {
		config.Driver = f.config.Driver
	}
	if cmd.Flags().Changed("driver-root") {
		config.DriverRoot, err = filepath.Abs(f.config.DriverRoot)
		if err != nil {
			return err
		}
	}
	if err := os.Chdir(workDir); err != nil {
		a.say(fmt.Sprintf("the run began in %s, which is gone: its commands start from here", workDir))
	}
	config.Version = version.String()
	config.Notice = a.say
	config.Executable, err = os.Executable()
	if err != nil {
		return err
	}
	f.config = config
	return a.soakAndPrint(f)
}
