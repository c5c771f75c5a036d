package checks

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

func init() { register(catalog.DriverHealthCheck, newDriverHealth) }

const (
	mostRemarks  = 2 * mostNamed
	seeKernelLog = "Look at dmesg for NVRM messages, and run again on another driver version."
)

// driverHealth fails a driver that loses a GPU, hangs, crashes, keeps failing a call, slows down or raises an Xid.
type driverHealth struct {
	evidence
	run       *state.Run
	latencies map[string]*latency // by NVML function, on the host
	polled    map[string]bool     // by vantage
	worked    map[string]bool     // by vantage: a call has been answered
	errors    map[vantageCall]int
	races     raceCounts
	// surveying is set once the calls of nvml-calls have begun. Polls then wait behind its slow ones.
	surveying bool
	// cutOff has the containers' vantages at which calls keep failing with an unknown error.
	cutOff   []string
	cutOffAt record.Millis
	// firstTenants is how many tenants each GPU had at its first poll.
	firstTenants map[string]int
	// remarks are worth a mention, and are no fault.
	remarks []string
	// xidsUnheard is set if a GPU's Xid events could not be listened for.
	xidsUnheard bool
}

type vantageCall struct{ vantage, function string }

func newDriverHealth(run *state.Run) check {
	return &driverHealth{
		run:          run,
		latencies:    map[string]*latency{},
		polled:       map[string]bool{},
		worked:       map[string]bool{},
		errors:       map[vantageCall]int{},
		races:        raceCounts{},
		firstTenants: map[string]int{},
	}
}

func (c *driverHealth) observe(row *record.Row, poll *state.Poll) {
	switch {
	case poll != nil:
		c.addPoll(poll)
	case row.Survey != nil:
		c.surveying = true
	case row.Is(record.Resumed):
		c.surveying = false
		// A reboot gives a slowed driver a fresh start, so each part of the run is judged by itself.
		c.judgeLatencies()
		for _, l := range c.latencies {
			l.clearAtRest()
		}
	case row.Event != nil:
		c.addEvent(row.Event)
	}
}

func (c *driverHealth) addPoll(poll *state.Poll) {
	c.polled[poll.Vantage] = true
	c.addCall(poll, record.ListCall, poll.List)
	c.addCall(poll, record.UtilizationCall, poll.Utilization)
	c.addCall(poll, record.MemoryCall, poll.Memory)
	c.addCall(poll, record.RatesCall, poll.Rates)
	if poll.XidError != "" {
		c.addCall(poll, record.XidCall, record.Call{Error: poll.XidError})
	}
	if fromHost(poll) {
		c.judged++
		c.xidsUnheard = c.xidsUnheard || !poll.Xids || record.IsDeclined(poll.XidError)
	}
}

func (c *driverHealth) addCall(poll *state.Poll, function string, call record.Call) {
	c.addRace(poll, function, call.Error == record.Raced)
	switch {
	case call.Error == "":
		c.worked[poll.Vantage] = true
		if fromHost(poll) {
			c.addLatency(poll, function, call.Micros)
		}
	case record.IsDeclined(call.Error) || call.Error == record.Raced:
	case record.SaysLost(call.Error):
		gpu := poll.GPU
		if function == record.XidCall {
			gpu = record.SomeGPU // one wait serves them all
		}
		c.addLoss(record.LossOf(gpu, function).Text)
	default:
		c.addError(vantageCall{vantage: poll.Vantage, function: function}, call.Error)
	}
}

func (c *driverHealth) addError(call vantageCall, message string) {
	c.errors[call]++
	where := atVantage(call.vantage)
	rare := fmt.Sprintf("%s, %s failed once or twice with %s.", where, call.function, message)
	if c.errors[call] < confirmingPolls {
		c.remark(rare)
		return
	}
	sentence := fmt.Sprintf("%s, %s failed with %s.", where, call.function, message)
	if call.function == record.XidCall {
		sentence += " Xids would go unheard."
	}
	c.fail("error "+call.function, sentence, seeKernelLog)
	c.noteCutOff(call.vantage, message)
	c.remarks = slices.DeleteFunc(c.remarks, func(remark string) bool { return remark == rare })
}

func (c *driverHealth) remark(sentence string) {
	if len(c.remarks) < mostRemarks && !slices.Contains(c.remarks, sentence) {
		c.remarks = append(c.remarks, sentence)
	}
}

func (c *driverHealth) addLatency(poll *state.Poll, function string, micros int64) {
	if c.surveying {
		return
	}
	l := c.latencies[function]
	if l == nil {
		l = newLatency()
		c.latencies[function] = l
	}
	l.add(micros)

	// Calls are slower with more processes on the GPU, which is no fault.
	tenants := len(poll.Tenants())
	if _, known := c.firstTenants[poll.GPU]; !known {
		c.firstTenants[poll.GPU] = tenants
	}
	if poll.NoWorkers() && !c.run.Stage().Job && tenants <= c.firstTenants[poll.GPU] {
		l.atRest.Add(poll.From.Hours(), float64(micros))
	}
}

func (c *driverHealth) addEvent(event *record.Event) {
	elapsed := duration(c.run.Now())
	fail := func(kind, what string) {
		where := atVantage(event.Subject)
		c.fail(kind, fmt.Sprintf("%s, %s into the run, NVML %s: %s.", where, elapsed, what, event.Text), seeKernelLog)
	}
	switch event.Kind {
	case record.NVMLHang:
		fail("hang", "hung")
	case record.NVMLCrash:
		fail("crash", "crashed")
	case record.GPULost:
		c.addLoss(event.Text)
	case record.GPUBroken, record.GPUUnseen:
		c.addMissingGPU(event)
	case record.NVMLFailed:
		if record.SaysLost(event.Text) {
			c.addLoss(record.SomeGPU + " is lost: " + event.Text)
			return
		}
		if c.polled[event.Subject] || event.Subject == record.Host {
			fail("failed", "would no longer start")
			c.noteCutOff(event.Subject, event.Text)
			return
		}
		c.blocker = reason{
			fmt.Sprintf("NVML never started at the %s vantage (%s)", event.Subject, event.Text),
			"Check how the container gets the driver, and any preloaded library.",
		}
	case record.NVMLStall:
		c.blocker = reason{"when the run ended, " + event.Text, "Run for longer, to see whether it returns."}
	case record.Xid:
		c.addXid(event)
	}
}

func (c *driverHealth) judgeLatencies() {
	const format = "%s gets steadily slower: with no worker on the GPU it took %.2f ms at first and %.2f ms at last."
	for _, function := range slices.Sorted(maps.Keys(c.latencies)) {
		firstMicros, lastMicros, rose := c.latencies[function].steadyRise()
		if rose {
			c.fail("latency", fmt.Sprintf(format, function, firstMicros/1e3, lastMicros/1e3), seeKernelLog)
		}
	}
}

func (c *driverHealth) report() report {
	c.judgeLatencies()
	c.judgeRaces()
	c.explainCutOff()
	c.putLossFirst()
	passed := "In " + words.Count(c.judged, "poll") + " NVML did not hang, crash, keep failing or slow down"
	if c.xidsUnheard {
		passed += "; Xid events cannot be listened for here."
	} else {
		passed += ", and the driver raised no Xid of its own."
	}
	f := c.finding(catalog.DriverHealthCheck, "driver", passed, hardlyPolled)
	for _, vantage := range c.run.Header().Vantages {
		if hadVantage(c.run, vantage) {
			withholdPass(&f, pollsMissing(c.run, vantage))
		}
	}
	f.Details = append(f.Details, c.remarks...)

	out := report{findings: []result.Finding{f}}
	if len(c.latencies) > 0 {
		out.driver = &result.Driver{}
	}
	for _, function := range slices.Sorted(maps.Keys(c.latencies)) {
		out.driver.Latency = append(out.driver.Latency, c.latencies[function].describe(function))
	}
	return out
}
