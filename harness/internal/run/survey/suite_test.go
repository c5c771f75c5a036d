package survey

import (
	"fmt"
	"io"
	"os"
	"testing"

	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/workloads"
)

// TestMain lets the test binary be the child that makes the calls.
func TestMain(m *testing.M) {
	isChild, err := workloads.Serve(os.Args[1:], map[string]func(io.ReadWriter) error{Role: Main})
	switch {
	case err != nil:
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	case !isChild:
		m.Run()
	}
}

func TestSurvey(t *testing.T) { bubble.RunSpecs(t, "Survey") }
