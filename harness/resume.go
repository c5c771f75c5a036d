package harness

import (
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run"
)

// Stored gives the config that resumes the run in dir, except for its Executable,
// and the working directory that the run's commands and paths are relative to.
// Values of the scenario's env that were not recorded come from the environment.
func Stored(dir string) (config Config, workDir string, err error) {
	stored, err := record.Open(dir)
	if err != nil {
		return config, "", err
	}
	h := stored.Header
	config = Config{
		Dir:          dir,
		Resume:       true,
		Seed:         h.Seed,
		Runtime:      h.Runtime,
		DriverRoot:   h.Setup.DriverRoot,
		Faults:       h.Setup.SimFaults,
		SimGPUs:      h.Setup.SimGPUs,
		EnforceLimit: h.Setup.EnforceLimit,
	}
	if h.Simulated {
		config.Driver = strings.TrimSuffix("sim:"+h.Setup.SimVersion, ":")
	}
	for _, gpu := range h.Node.GPUs {
		config.GPUs = append(config.GPUs, gpu.UUID)
	}
	config.Scenario, err = run.StoredScenario(dir)
	return config, h.Setup.WorkDir, err
}
