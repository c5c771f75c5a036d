package checks

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
)

// knownFault is a range of driver versions that are known to have a fault, and
// the first version known not to. The manual's page on the simulator gives the evidence.
type knownFault struct{ first, last, good string }

var (
	// wideRecords fills the process list with records of another size than the caller's, so its PIDs are garbage.
	wideRecords = knownFault{first: "535.43.02", last: "535.86.05", good: "535.104.12"}
	// zeroMemory gives zero for each process's memory inside a container.
	zeroMemory = knownFault{first: "535.113.01", last: "560.35.03", good: "565.57.01"}
	// splitNamespaces lists a container's PIDs, but samples utilization by the host's.
	splitNamespaces = knownFault{first: "535.113.01", last: "565.77", good: "570.86.15"}
)

// advice names the first good version, if the run's driver is in the fault's range.
func (f knownFault) advice(run *state.Run) string {
	driver := run.Header().Node.Driver
	if compareVersions(driver, f.first) < 0 || compareVersions(driver, f.last) > 0 {
		return unknownFaultAdvice(run)
	}
	const format = "Drivers %s to %s are known to do this, and this is %s; the first version known to be good is %s."
	return fmt.Sprintf(format, f.first, f.last, driver, f.good)
}

func unknownFaultAdvice(run *state.Run) string {
	return "No such fault is known of driver " + run.Header().Node.Driver +
		": run again without any preloaded library and on another driver version, and compare the runs."
}

func compareVersions(a, b string) int { return slices.Compare(versionNumbers(a), versionNumbers(b)) }

func versionNumbers(version string) []int {
	var numbers []int
	for part := range strings.SplitSeq(version, ".") {
		number, _ := strconv.Atoi(part) // a part that is no number sorts first
		numbers = append(numbers, number)
	}
	return numbers
}
