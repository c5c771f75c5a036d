package checks

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/series"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// Latency is rising when its floor at rest goes up in each quarter of the run,
// and ends this many times, and this many microseconds, above where it began.
const (
	risingFactor = 3
	risingMicros = 2000
	// bucketsPerDoubling makes the histogram good to about 2%.
	bucketsPerDoubling = 32
)

// applicationXids are raised for a program's own fault or for its being killed,
// which churn does on purpose. NVIDIA's device plugin passes over these too.
var applicationXids = []int{13, 31, 43, 45, 68}

type driverHealth struct {
	*knowledge
	evidence
	calls   map[string]*latency
	polled  map[string]bool // by vantage
	errors  map[string]int  // by vantage and call
	crowd   map[string]int  // by GPU, the other processes at its first poll
	remarks []string
	deaf    bool // a GPU gave no Xid events
}

type latency struct {
	buckets map[int]int
	count   int
	longest int64
	atRest  series.Buffer
}

func newDriverHealth(k *knowledge) check {
	return &driverHealth{knowledge: k, calls: map[string]*latency{}, polled: map[string]bool{}, errors: map[string]int{}, crowd: map[string]int{}}
}

func (c *driverHealth) remark(sentence string) {
	if len(c.remarks) < 2*mostNamed && !slices.Contains(c.remarks, sentence) {
		c.remarks = append(c.remarks, sentence)
	}
}

const seeKernelLog = "Look at dmesg for NVRM messages, and run again on another driver version."

func (c *driverHealth) observe(row *record.Row, v *view) {
	if row.Is(record.Resumed) {
		// A reboot gives a slowed driver a fresh start.
		c.weighLatency()
		for _, l := range c.calls {
			l.atRest = series.Buffer{Most: mostTotals}
		}
	} else if row.Event != nil {
		c.takeEvent(row.Event)
	}
	if v == nil {
		return
	}
	c.polled[v.Vantage] = true
	for _, call := range []struct {
		name string
		record.Call
	}{{record.ListCall, v.List}, {record.UtilizationCall, v.Utilization}, {record.MemoryCall, v.Memory}, {record.RatesCall, v.Rates}} {
		switch call.Error {
		case "":
			if v.Vantage == record.Host {
				c.time(call.name, call.Micros, v)
			}
		case record.NotSupported, record.NoPermission, record.NoSymbol, record.Raced:
		default:
			sentence := fmt.Sprintf("%s, %s failed with %s.", from(v.Vantage), call.name, call.Error)
			rare := fmt.Sprintf("%s, %s failed once or twice with %s.", from(v.Vantage), call.name, call.Error)
			if c.errors[v.Vantage+call.name]++; c.errors[v.Vantage+call.name] >= persistent {
				c.fail("error "+call.name, sentence, seeKernelLog)
				c.remarks = slices.DeleteFunc(c.remarks, func(old string) bool { return old == rare })
			} else {
				c.remark(rare)
			}
		}
	}
	if v.Vantage == record.Host {
		c.judged++
		c.deaf = c.deaf || !v.Xids
	}
}

func (c *driverHealth) time(name string, micros int64, v *view) {
	l := c.calls[name]
	if l == nil {
		l = &latency{buckets: map[int]int{}, atRest: series.Buffer{Most: mostTotals}}
		c.calls[name] = l
	}
	l.buckets[int(math.Round(bucketsPerDoubling*math.Log2(float64(max(1, micros)))))]++
	l.count, l.longest = l.count+1, max(l.longest, micros)
	// Calls are slower with more processes, which is no fault.
	if _, known := c.crowd[v.GPU]; !known {
		c.crowd[v.GPU] = len(v.strangers)
	}
	if !v.changing && len(v.steady) == 0 && !c.stage.Job && len(v.strangers) <= c.crowd[v.GPU] {
		l.atRest.Add(v.From.Hours(), float64(micros))
	}
}

func (c *driverHealth) takeEvent(e *record.Event) {
	when := fmt.Sprintf("%s, %s into the run,", from(e.Subject), words.Seconds(c.now.Seconds()))
	switch {
	case e.Kind == record.NVMLHang:
		c.fail("hang", fmt.Sprintf("%s NVML hung: %s.", when, e.Text), seeKernelLog)
	case e.Kind == record.NVMLCrash:
		c.fail("crash", fmt.Sprintf("%s NVML crashed: %s.", when, e.Text), seeKernelLog)
	case e.Kind == record.NVMLFailed && (c.polled[e.Subject] || e.Subject == record.Host):
		c.fail("failed", fmt.Sprintf("%s NVML would no longer start: %s.", when, e.Text), seeKernelLog)
	case e.Kind == record.NVMLFailed:
		c.obstacle = problem{fmt.Sprintf("NVML never started at the %s vantage (%s)", e.Subject, e.Text), "Check how the container gets the driver, and any preloaded library."}
	case e.Kind == record.NVMLStall:
		c.obstacle = problem{"when the run ended, " + e.Text, "Run for longer, to see whether it returns."}
	case e.Kind == record.Xid && slices.Contains(applicationXids, e.Code):
		c.remark(e.Text + " is raised for a program's own fault or its being killed, and is not held against the driver.")
	case e.Kind == record.Xid:
		c.fail(e.Text, fmt.Sprintf("The driver reported %s, %s into the run.", e.Text, words.Seconds(c.now.Seconds())), "Look the number up in NVIDIA's list of Xid errors; dmesg has the whole message.")
	}
}

func (l *latency) quantile(q float64) float64 {
	seen := 0
	for _, bucket := range slices.Sorted(maps.Keys(l.buckets)) {
		if seen += l.buckets[bucket]; float64(seen) >= q*float64(l.count) {
			return min(math.Exp2(float64(bucket)/bucketsPerDoubling), float64(l.longest)) / 1e6
		}
	}
	return 0
}

// rising gives the floors of the first and last quarters, if they rose steadily.
func (l *latency) rising() (first, last float64, rose bool) {
	const leastPolls = 10
	_, values := l.atRest.Since(0)
	quarter := len(values) / 4
	if quarter < leastPolls {
		return 0, 0, false
	}
	var floors []float64
	for i := range 4 {
		floors = append(floors, slices.Min(values[i*quarter:(i+1)*quarter]))
	}
	first, last = floors[0], floors[3]
	// Each quarter must do its part, or one step would count as a steady rise.
	for i := range 3 {
		if floors[i+1]-floors[i] < (last-first)/10 {
			return first, last, false
		}
	}
	return first, last, last >= risingFactor*first && last-first >= risingMicros
}

func (c *driverHealth) weighLatency() {
	for _, name := range slices.Sorted(maps.Keys(c.calls)) {
		if first, last, rose := c.calls[name].rising(); rose {
			c.fail("latency", fmt.Sprintf("%s gets steadily slower: with no worker on the GPU it took %.2f ms at first and %.2f ms at last.", name, first/1e3, last/1e3), seeKernelLog)
		}
	}
}

func (c *driverHealth) findings() []result.Finding {
	for _, name := range slices.Sorted(maps.Keys(c.calls)) {
		l := c.calls[name]
		c.driver().Latency = append(c.driver().Latency, result.Latency{
			Call: name, Calls: l.count, MedianSeconds: l.quantile(0.5), P99Seconds: l.quantile(0.99), MaxSeconds: float64(l.longest) / 1e6,
		})
	}
	c.weighLatency()
	passed := fmt.Sprintf("In %s NVML did not hang, crash, keep failing or slow down, and the driver raised no Xid of its own.", words.Count(c.judged, "poll"))
	if c.deaf {
		passed = fmt.Sprintf("In %s NVML did not hang, crash, keep failing or slow down; Xid events cannot be listened for here.", words.Count(c.judged, "poll"))
	}
	f := c.finding(catalog.DriverHealthCheck, "driver", passed, hardlyPolled)
	for _, vantage := range c.Header.Vantages {
		if vantage == record.Host || c.hadContainers() {
			f = c.polledThroughout(vantage, f)
		}
	}
	f.Details = append(f.Details, c.remarks...)
	return []result.Finding{f}
}
