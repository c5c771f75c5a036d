package checks

import (
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

var (
	// applicationXids are raised for a program's own fault or for its being killed,
	// which churn does on purpose. NVIDIA's device plugin passes over these too.
	applicationXids = []int{13, 31, 43, 45, 68}

	// harmlessXids are those that NVIDIA's catalogue says neither to act on nor to investigate. One that
	// needs no action at once but a word with support, such as 92 for a high rate of ECC errors, still fails.
	harmlessXids = map[int]string{
		63:  "records that failing memory was set aside",
		106: "is a test message",
		107: "is a test message",
	}
)

func (c *driverHealth) addXid(event *record.Event) {
	meaning, harmless := harmlessXids[event.Code]
	switch {
	case harmless:
		c.remark(event.Text + " " + meaning + ", and NVIDIA's catalogue says to ignore it.")
	case slices.Contains(applicationXids, event.Code):
		c.remark(event.Text +
			" is raised for a program's own fault or its being killed, and is not held against the driver.")
	default:
		c.fail(event.Text, fmt.Sprintf("The driver reported %s, %s into the run.", event.Text, duration(c.run.Now())),
			"Look the number up in NVIDIA's list of Xid errors; dmesg has the whole message.")
	}
}
