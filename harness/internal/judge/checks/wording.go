package checks

import (
	"fmt"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
)

// mostNamed is how many items a sentence lists before it counts the rest.
const mostNamed = 4

// Advice that several checks give.
const (
	seeEvents       = "See the run's events for the cause."
	seeDriverHealth = "See the driver-health finding."
	useEmptyGPU     = "Run on a GPU with no other tenant."
	useHostPIDs     = "Run gpusoak in the host's PID namespace."
	leaveCheckOut   = "This GPU or driver cannot answer that; leave the check out of the scenario's checks."
	fixTheJob       = "Make the job work first; its output is under " + record.LogDir + "/ in the run directory."
)

// tenantsHidden ends a clause about memory that seems to have no owner.
const tenantsHidden = ", but gpusoak ran in a container, from which other tenants of the GPU are hidden"

// duration writes a span of the run's clock.
func duration(span record.Millis) string { return words.Seconds(span.Seconds()) }

// atVantage opens a sentence about a vantage.
func atVantage(vantage string) string {
	switch vantage {
	case record.Inside:
		return "Inside the workers' container"
	case record.Neighbour:
		return "In a neighbouring container"
	}
	return "On the host"
}

// nameProcess writes a PID with the start of its command.
func nameProcess(pid int, command string) string {
	return fmt.Sprintf("PID %d (%s)", pid, shorten(command))
}

func shorten(command string) string {
	const longest = 60
	return words.Cut(command, longest)
}
