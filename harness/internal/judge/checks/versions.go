package checks

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// knownFault is a range of driver versions in which a fault is known.
// docs/simulator.md gives the evidence for each.
type knownFault struct{ first, last, good string }

var (
	wideRecords     = knownFault{"535.43.02", "535.86.05", "535.104.12"}
	zeroMemory      = knownFault{"535.113.01", "560.35.03", "565.57.01"}
	splitNamespaces = knownFault{"535.113.01", "565.77", "570.86.15"}
)

// advise names the first good version if the run's driver is in a fault's range.
func (k *knowledge) advise(fault knownFault) string {
	driver := version(k.Header.Node.Driver)
	if slices.Compare(driver, version(fault.first)) < 0 || slices.Compare(driver, version(fault.last)) > 0 {
		return k.blameDriver()
	}
	return fmt.Sprintf("Drivers %s to %s are known to do this, and this is %s; the first version known to be good is %s.", fault.first, fault.last, k.Header.Node.Driver, fault.good)
}

func (k *knowledge) blameDriver() string {
	return fmt.Sprintf("No such fault is known of driver %s: run again without any preloaded library and on another driver version, and compare the runs.", k.Header.Node.Driver)
}

func version(text string) []int {
	var parts []int
	for part := range strings.SplitSeq(text, ".") {
		number, _ := strconv.Atoi(part) // a part that is no number sorts first
		parts = append(parts, number)
	}
	return parts
}
