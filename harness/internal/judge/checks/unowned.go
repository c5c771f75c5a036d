package checks

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// unowned is the part of idle-holder that looks for memory which no listed
// process owns, as when a forked child keeps its dead parent's context alive.
type unowned struct {
	*knowledge
	evidence
	baselines baselines
	latest    map[string][]float64 // by GPU, of the last few polls
	polled    record.Millis        // when last
	reserved  bool
	openers   *record.Openers
}

func newUnowned(k *knowledge) *unowned {
	return &unowned{knowledge: k, baselines: baselines{}, latest: map[string][]float64{}}
}

func (c *unowned) observe(row *record.Row, v *view) {
	if row.Openers != nil {
		c.openers = row.Openers
	}
	if !c.measures(v) {
		return
	}
	c.baselines.take(c.knowledge, v)
	if v.changing || len(v.steady) > 0 {
		return
	}
	owned, _ := v.strangerBytes()
	c.judged, c.polled = c.judged+1, v.To
	c.reserved = v.WithReserved
	latest := c.latest[v.GPU]
	latest = append(latest, float64(v.Used)-owned-float64(perProcessSlack*len(v.strangers)))
	c.latest[v.GPU] = latest[max(0, len(latest)-persistent):]
}

// findings counts, after a job, only what was not there before it.
func (c *unowned) findings(job bool) []result.Finding {
	for _, gpu := range slices.Sorted(maps.Keys(c.latest)) {
		bytes := slices.Min(c.latest[gpu])
		if job {
			bytes -= c.baselines.of(gpu).unowned
		}
		what := fmt.Sprintf("about %s of %s is in use by no listed process", words.Bytes(bytes), gpu)
		switch {
		case bytes <= largestIdleUse:
		case job && !c.baselines.of(gpu).known:
			c.obstacle = noBaseline
		case c.reserved && !job:
			c.obstacle = problem{what + ", but this driver counts the memory that it reserves as used", "Compare with the figure after a reboot."}
		case c.Header.Nested:
			c.obstacle = problem{what + ", but gpusoak ran in a container, from which other tenants of the GPU are hidden", "Run gpusoak in the host's PID namespace."}
		default:
			c.fail(gpu, words.Sentence(what), "It is freed when the last process that inherited the device closes it; if none has it open, only a GPU reset or a reboot frees it.")
		}
	}
	f := c.finding(catalog.IdleHolderCheck, "unowned memory", "All used GPU memory belongs to a listed process.", hardlyPolled)
	c.polledAtTheEnd(c.polled, &f)
	if job && f.Verdict == result.Pass {
		f.Summary = "The job left no GPU memory in use without a listed owner."
	}
	if f.Verdict != result.Pass && c.openers != nil {
		f.Details = append(f.Details, c.describeOpeners())
	}
	return []result.Finding{f}
}

func (c *unowned) describeOpeners() string {
	var names []string
	for _, p := range c.openers.Processes {
		name := fmt.Sprintf("PID %d (%s)", p.PID, brief(p.Command))
		if p.FromJob {
			name += ", started by the job"
		}
		names = append(names, name)
	}
	said := "No process has a GPU's device file open"
	if len(names) > 0 {
		said = "A GPU's device file is open in " + words.Some(names, 3*mostNamed)
	}
	if c.openers.Hidden > 0 {
		said += fmt.Sprintf("; %s could not be looked at, which root could", words.Count(c.openers.Hidden, "process"))
	}
	return said + "."
}
