package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
)

const (
	// lossFault begins the kind of each fault that is a lost GPU.
	lossFault = "lost "

	recoverTheGPU = "Look in dmesg for Xid 79 or another NVRM message, and drain and reboot the node; " +
		"if it happens again, have the GPU's power, cooling and seating checked."
	keepTheDevices = "A reload of systemd does this to a container whose GPUs NVIDIA's hook added, as systemd " +
		"does not know of them: look for one in journalctl. Give containers their GPUs through CDI or --device, " +
		"or use the cgroupfs driver; until then, restart them."
)

// addLoss takes a clause that names a lost GPU before its colon. Each GPU is reported once,
// though the vantages and the calls name it with or without its index and its UUID.
func (c *driverHealth) addLoss(clause string) {
	name, _, _ := strings.Cut(clause, " is lost")
	for _, gpu := range c.run.Header().Node.GPUs {
		if strings.Contains(name, gpu.UUID) || name == fmt.Sprintf("GPU %d", gpu.Index) {
			name = gpu.UUID
		}
	}
	name, _, _ = strings.Cut(name, " (")
	isLoss := func(f fault) bool { return strings.HasPrefix(f.kind, lossFault) }
	if name == record.SomeGPU && slices.ContainsFunc(c.faults, isLoss) {
		return
	}
	when := "before the load began"
	if c.run.PhasesBegun() {
		when = duration(c.run.Now()) + " into the run"
	}
	c.fail(lossFault+name, words.Sentence(clause+", "+when), recoverTheGPU)
}

// putLossFirst makes a lost GPU the summary, since the errors and Xids around it follow from it.
func (c *driverHealth) putLossFirst() {
	rank := func(f fault) int {
		if strings.HasPrefix(f.kind, lossFault) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(c.faults, func(a, b fault) int { return cmp.Compare(rank(a), rank(b)) })
}

// addMissingGPU fails a GPU that the host cannot open, or that a container no longer can.
func (c *driverHealth) addMissingGPU(event *record.Event) {
	sentence := fmt.Sprintf("%s, %s.", atVantage(event.Subject), event.Text)
	switch {
	case event.Subject == record.Host:
		c.fail(event.Text, sentence, recoverTheGPU)
	case event.Kind == record.GPUBroken:
		// A GPU that is at fault is so on the host too, and one of the run's comes as unseen.
	case c.polled[event.Subject]:
		c.fail(event.Text, sentence, seeKernelLog)
	default:
		c.blocker = reason{
			fmt.Sprintf("at the %s vantage, %s", event.Subject, event.Text),
			"Check how the container gets its GPUs, and any preloaded library.",
		}
	}
}

// noteCutOff keeps a container's vantage at which NVML, having worked, gives an unknown error.
func (c *driverHealth) noteCutOff(vantage, message string) {
	isUnknown := strings.Contains(message, record.UnknownError)
	if vantage != record.Host && isUnknown && c.worked[vantage] && !slices.Contains(c.cutOff, vantage) {
		c.cutOff = append(c.cutOff, vantage)
		c.cutOffAt = cmp.Or(c.cutOffAt, c.run.Now())
	}
}

// explainCutOff puts one cause before the failed calls of containers, if the host's went on working.
func (c *driverHealth) explainCutOff() {
	for call, count := range c.errors {
		if call.vantage == record.Host && count >= confirmingPolls {
			return
		}
	}
	if len(c.cutOff) == 0 {
		return
	}
	const format = "A running container lost its access to the GPU %s into the run: at the %s NVML " +
		"began to answer %s, while on the host it went on working."
	vantages := words.List(slices.Sorted(slices.Values(c.cutOff)), "and") + " vantage"
	if len(c.cutOff) > 1 {
		vantages += "s"
	}
	sentence := fmt.Sprintf(format, duration(c.cutOffAt), vantages, record.UnknownError)
	c.faults = slices.Insert(c.faults, 0, fault{kind: "cut off", sentence: sentence, next: keepTheDevices})
}
