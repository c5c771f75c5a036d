package checks

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// In points of percent. A lone worker was measured within 3 of its duty, and
// the workers' sum within 1 of the device's, over longer windows than these may be.
const (
	dutySlack = 8
	sumSlack  = 10
	idleSlack = 3
	// wrongShare of the windows must be wrong for a failure, so that one stall
	// in a night of them is none.
	wrongShare = 0.1
)

// utilization judges a worker's figure only while it alone is busy. On a shared
// GPU a healthy driver gives each sample to one process, and the means are
// biased; only their sum and the idle processes' zeros hold.
type utilization struct {
	*knowledge
	vantages byVantage[usage]
	caps     *caps
	unsteady record.Millis // until when a step of the wall clock spoils the samples
}

// stepSettle outlasts the driver's buffer of about a hundred samples, which
// are stamped by the wall clock.
const stepSettle = record.Millis(30_000)

type usage struct {
	evidence
	windows              map[string]*window // by GPU
	lone, shared, spoilt int
	spoiltWhat           string
	widest               float64
	idle                 bool // an idle worker was judged
	tallies              []*tally
}

// tally counts the windows of one kind on one GPU, so that many good ones of
// another kind or GPU do not outvote a fault.
type tally struct {
	gpu            string
	shared         bool
	windows, wrong int
	first          string // what was wrong
}

func (u *usage) tally(gpu string, shared bool) *tally {
	at := slices.IndexFunc(u.tallies, func(t *tally) bool { return t.gpu == gpu && t.shared == shared })
	if at < 0 {
		at, u.tallies = len(u.tallies), append(u.tallies, &tally{gpu: gpu, shared: shared})
	}
	return u.tallies[at]
}

func newUtilization(k *knowledge) check {
	return &utilization{knowledge: k, vantages: byVantage[usage]{}, caps: &caps{knowledge: k}}
}

func garbage(s record.Sample) bool { return s.SM > 100 || s.Memory > 100 || !possible(s.PID) }

func (c *utilization) observe(row *record.Row, v *view) {
	c.caps.observe(row, v)
	if row.Is(record.ClockStepped) {
		c.unsteady = row.T + stepSettle
		for _, u := range c.vantages {
			clear(u.windows)
		}
	}
	if v == nil || v.Vantage == record.Neighbour {
		return
	}
	u := c.vantages.at(v.Vantage)
	if u.windows == nil {
		u.windows = map[string]*window{}
	}
	switch {
	case v.obstacle.what != "":
		u.obstacle = v.obstacle
	case !u.answered(record.UtilizationCall, v.Utilization):
	case slices.ContainsFunc(v.Samples, garbage):
		worst := v.Samples[slices.IndexFunc(v.Samples, garbage)]
		u.fail("range", fmt.Sprintf("%s, NVML's utilization samples are garbage: a reply of %d samples has %d%% for PID %d.",
			from(v.Vantage), len(v.Samples), max(worst.SM, worst.Memory), worst.PID), c.blameDriver())
	case v.Rates.Error == "" && v.Busy > 100:
		u.fail("range", fmt.Sprintf("%s, NVML gives the device a utilization of %d%%.", from(v.Vantage), v.Busy), c.blameDriver())
	default:
		c.extend(u, v)
	}
}

func (c *utilization) extend(u *usage, v *view) {
	w := u.windows[v.GPU]
	still := holdsStill(v) && v.From >= c.unsteady && c.stage.Stage == record.Active && !c.stage.Churn && !c.stage.Job && c.stage.Cap == 0
	if w != nil && (!still || !slices.EqualFunc(w.shares, v.steady, func(s *share, worker *worker) bool { return s.worker == worker })) {
		c.judge(u, v.Vantage, v.GPU)
		w = nil
	}
	if !still {
		return
	}
	if w == nil {
		// This reply reaches back to before the window, so it only opens it.
		u.windows[v.GPU] = openWindow(v, c.stage)
		return
	}
	w.take(v, func(pid uint32) *worker { return c.identify(pid, c.sampleHabit(v.Vantage), v.From).worker })
}

func (c *utilization) judge(u *usage, vantage, gpu string) {
	w := u.windows[gpu]
	delete(u.windows, gpu)
	busy := w.busy()
	// An observer's first reply is always empty, so one or two such show nothing.
	if w.to-w.from < shortestWindow || len(busy) == 0 || w.replies == 0 && w.polls < persistent {
		return
	}
	var ours float64
	for _, s := range w.shares {
		_, most := s.duty()
		if ours += most; s.shown {
			row, mean := c.compare(s.worker, vantage), w.mean(s)
			row.Utilization, row.Shared = &mean, len(busy) > 1
		}
	}
	switch {
	case c.strangerBusy[gpu] >= w.from:
		u.spoilt, u.spoiltWhat = u.spoilt+1, "another process was using "+gpu+", and the driver then gives each sample to one process"
		return
	case c.Header.Nested && w.device.mean() > ours+dutySlack:
		u.spoilt, u.spoiltWhat = u.spoilt+1, gpu+" was busier than the workers made it, and from gpusoak's container other tenants are hidden"
		return
	}
	wrong, t := u.weigh(w, busy), u.tally(gpu, len(busy) > 1)
	if t.windows++; wrong == "" {
		return
	}
	if t.wrong++; t.first == "" {
		t.first = fmt.Sprintf("%s, in phase %s, NVML %s.", from(vantage), w.stage.Name, wrong)
	}
}

// weigh counts the window, and gives a predicate if something in it is wrong.
func (u *usage) weigh(w *window, busy []*share) string {
	allShown := !slices.ContainsFunc(busy, func(s *share) bool { return !s.shown })
	lone, adds := len(busy) == 1 && allShown, allShown && w.paired()
	if lone {
		u.lone++
	} else if adds {
		u.shared++
	}
	if lone || adds {
		u.judged += max(w.replies, persistent)
	}
	for _, s := range w.shares {
		u.idle = u.idle || s.Duty == 0 && s.shown
		if s.Duty == 0 && w.mean(s) > idleSlack {
			return fmt.Sprintf("gave the idle worker with PID %d a utilization of %.0f%%", s.PID, w.mean(s))
		}
	}
	if lone {
		least, most := busy[0].duty()
		mean := w.mean(busy[0])
		u.widest = max(u.widest, math.Abs(mean-least))
		switch {
		case mean == 0 && least > idleSlack:
			return fmt.Sprintf("gave zero utilization to the only busy worker (PID %d), which kept the GPU busy %.0f%% of the time", busy[0].PID, least)
		case mean < least-dutySlack || mean > most+dutySlack:
			return fmt.Sprintf("gave the only busy worker (PID %d) a utilization of %.0f%%, while it kept the GPU busy %.0f%% of the time", busy[0].PID, mean, least)
		}
	}
	const unequal = "gave the workers utilizations that add up to %.0f%%, and the device %.0f%%"
	switch {
	case adds:
		if sum, device := w.pairedWorkers.mean(), w.pairedDevice.mean(); math.Abs(sum-device) > sumSlack {
			return fmt.Sprintf(unequal, sum, device)
		}
	case lone && w.device.count >= persistent:
		// Between two polls a worker that is short of CPU can stall or catch up, so
		// every reading must be far from both what it did and what it was to do.
		did, asked := w.mean(busy[0]), float64(busy[0].Duty)
		if w.idlest > max(did, asked)+sumSlack || w.busiest < min(did, asked)-sumSlack {
			return fmt.Sprintf(unequal, did, w.device.mean())
		}
	}
	return ""
}

func (c *utilization) findings() []result.Finding {
	capped := c.caps.findings()
	findings := c.eachVantage(catalog.UtilizationCheck, c.conclude, record.Neighbour)
	// A scenario of only caps gives no evidence on the rest, and asks for none.
	if len(capped) > 0 && !c.caps.otherLoad {
		findings = slices.DeleteFunc(findings, func(f result.Finding) bool { return f.Verdict != result.Fail })
	}
	return append(findings, capped...)
}

func (c *utilization) conclude(vantage string) result.Finding {
	u := c.vantages.at(vantage)
	for _, gpu := range slices.Sorted(maps.Keys(u.windows)) {
		c.judge(u, vantage, gpu)
	}
	windows := u.lone + u.shared
	var stalls []string
	for _, t := range u.tallies {
		if float64(t.wrong) >= wrongShare*float64(t.windows) {
			u.fail("wrong", t.first, c.blameDriver())
		} else if t.wrong > 0 {
			stalls = append(stalls, fmt.Sprintf("In %d of %d windows the figures were off, too few to blame the driver. %s", t.wrong, t.windows, t.first))
		}
	}
	if u.spoilt > 0 && u.spoilt >= windows && u.obstacle.what == "" {
		u.obstacle = problem{u.spoiltWhat, "Run on a GPU with no other tenant."}
	}
	passed := fmt.Sprintf("%s, a lone worker's utilization was within %.1f points of its duty in %s", from(vantage), u.widest, words.Count(u.lone, "turn"))
	switch {
	case u.lone == 0:
		passed = from(vantage) + ", no worker was busy alone, but the workers' utilizations added up to the device's"
	case u.shared > 0:
		passed += "; while sharing, the workers' figures added up to the device's"
	}
	if u.idle {
		passed += "; idle workers got 0"
	}
	f := u.finding(catalog.UtilizationCheck, vantage, passed+".", problem{"no busy worker held still for long enough", "Give a phase a worker with a duty, no churn, and at least 5 seconds."})
	f.Details = append(f.Details, stalls...)
	return f
}
