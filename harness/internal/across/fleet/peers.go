package fleet

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/across/compare"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// leastPeers is the fewest nodes among which one can be odd, and that have a scatter.
	leastPeers = 5
	// oddShare is the most of its peers that an outlier may be like.
	oddShare = 0.2
	// sigmas is how far beyond the others a figure must lie. A thousand nodes
	// have several thousand figures, and none should be named by chance.
	sigmas = 5
	// madToSigma turns a median absolute deviation into a standard one.
	madToSigma = 1.4826
)

// kind is what nodes must share for their figures to be alike, the driver aside.
type kind struct {
	trial
	model string
	gpus  int // an agent holds more for each, and the load grows with them
}

func kindOf(n *result.FleetNode) kind { return kind{trialOf(n), n.Model, len(factsOf(n).GPUs)} }

// peers is finished runs, boiled down to what another is held against.
type peers struct {
	count   int
	typical *result.Result       // made up: the commonest verdicts, with median figures
	tallies map[question]tally   // by a run's checks
	fences  map[question]float64 // by a comparison's checks: as far as scatter could take the figure
}

func newPeers(nodes []*result.FleetNode) *peers {
	p := &peers{count: len(nodes), tallies: map[question]tally{}, fences: map[question]float64{}}
	// The length and the load, by which rates are scaled, are one real run's.
	model := median(nodes, func(n *result.FleetNode) float64 { return float64(n.Result.Counts.Processes) }).Result
	p.typical = &result.Result{Complete: true, Simulated: model.Simulated, Counts: model.Counts, Run: model.Run, Node: model.Node}
	var usual []answer
	for _, asked := range byQuestion(nodes) {
		failed, passed := with(asked, result.Fail), with(asked, result.Pass)
		p.tallies[questionOf(asked[0].Finding)] = tally{len(failed), len(passed)}
		level := func(a answer) float64 { return a.Level }
		switch {
		case 2*len(asked) < len(nodes): // few have this agent, so it is not missed on a node without
		case len(failed) > len(passed):
			usual = append(usual, median(failed, func(a answer) float64 { return cmp.Or(a.PerHour, &result.Interval{}).Value }))
		case len(passed) > 0:
			usual = append(usual, median(passed, level))
		default:
			usual = append(usual, median(asked, level))
		}
	}
	p.typical = restate(p.typical, usual)

	var all []figure
	for _, n := range nodes {
		all = append(all, figures(folded(n))...)
	}
	p.typical.Driver = &result.Driver{}
	for _, same := range partition(all, func(f figure) question { return f.question }) {
		middle := median(same, func(f figure) float64 { return f.value })
		p.fences[middle.question] = fence(same, middle.value)
		switch middle.check {
		case compare.LatencyCheck:
			p.typical.Driver.Latency = append(p.typical.Driver.Latency, middle.latency)
		case compare.ContextCheck:
			p.typical.Driver.ContextBytes = middle.value
		}
	}
	return p
}

// median takes the lower of two middles.
func median[T any](items []T, of func(T) float64) T {
	sorted := slices.SortedStableFunc(slices.Values(items), func(a, b T) int { return cmp.Compare(of(a), of(b)) })
	return sorted[(len(sorted)-1)/2]
}

// fence is measured from the top of the ordinary nodes and not from their middle,
// so that a fleet of two sorts does not have all of one sort for outliers.
func fence(same []figure, middle float64) float64 {
	sorted := slices.SortedFunc(slices.Values(same), func(a, b figure) int { return cmp.Compare(a.value, b.value) })
	top := sorted[len(sorted)-1-int(oddShare*float64(len(sorted)))].value
	if len(same) < leastPeers {
		return top
	}
	deviation := func(f figure) float64 { return math.Abs(f.value - middle) }
	return top + sigmas*madToSigma*deviation(median(same, deviation))
}

// restate is a copy of r with these findings, under the names that all nodes share.
func restate(r *result.Result, chosen []answer) *result.Result {
	own := *r
	own.Findings, own.Agents = nil, nil
	for _, a := range chosen {
		f := *a.Finding
		f.Subject = compare.Stem(f.Subject)
		own.Findings = append(own.Findings, f)
		if agent := (result.Agent{Name: f.Subject}); aboutAgent(a) && !slices.Contains(own.Agents, agent) {
			own.Agents = append(own.Agents, agent)
		}
	}
	return &own
}

func folded(n *result.FleetNode) *result.Result { return restate(n.Result, answers(n)) }

// figure is a number that a comparison has a threshold for, under that check's name.
type figure struct {
	question
	value   float64
	latency result.Latency // if that is what it is
}

func figures(r *result.Result) []figure {
	var all []figure
	add := func(check, subject string, metric result.Metric, value float64) {
		all = append(all, figure{question: question{check, subject, metric}, value: value})
	}
	for i := range r.Findings {
		f := &r.Findings[i]
		if compare.Footprint(f) {
			add(compare.LevelCheck, f.Subject, f.Metric, f.Level)
		}
		if compare.Measured(f) && f.Verdict == result.Fail {
			add(compare.RateCheck, f.Subject, f.Metric, f.PerHour.Value)
			if f.Trigger != nil {
				add(perEvent+f.Trigger.Name, f.Subject, f.Metric, f.Trigger.PerEvent.Value)
			}
		}
	}
	driver := cmp.Or(r.Driver, &result.Driver{})
	for _, l := range driver.Latency {
		if seconds, timed := compare.Median(r, l.Call); timed {
			all = append(all, figure{question{compare.LatencyCheck, l.Call, ""}, seconds, l})
		}
	}
	if driver.ContextBytes > 0 {
		add(compare.ContextCheck, "driver", "", driver.ContextBytes)
	}
	return all
}

// perEvent and a trigger's name make the second figure of a leak's rate.
const perEvent = compare.RateCheck + " per "

// excuse takes back the changes for the worse that the scatter among the peers explains.
func (p *peers) excuse(c *result.Comparison) {
	formerly := map[string]string{}
	for _, pair := range c.Pairs {
		if pair.Old != nil && pair.New != nil {
			formerly[pair.New.Subject] = pair.Old.Subject
		}
	}
	ordinary := map[question]bool{}
	for _, f := range figures(c.New.Result) {
		limit, known := p.fences[question{f.check, compare.Stem(cmp.Or(formerly[f.subject], f.subject)), f.metric}]
		q := f.question
		if strings.HasPrefix(q.check, perEvent) {
			q.check = compare.RateCheck
		}
		if so, seen := ordinary[q]; known {
			ordinary[q] = f.value <= limit && (so || !seen)
		}
	}
	for i, change := range c.Findings {
		if change.Direction == result.Worse && ordinary[question{change.Check, change.Subject, change.Metric}] {
			c.Findings[i] = compare.Say(result.Noted, change.Check, &change.Finding, change.Summary+" Nodes like it scatter too widely for that to count.")
		}
	}
}

// hold sets a node against the typical one, which the sentences call where.
func (p *peers) hold(n *result.FleetNode, where string) []result.Change {
	c := compare.Against(result.Entry{Path: where, Result: p.typical}, result.Entry{Path: newRun, Result: folded(n)}, where)
	p.excuse(c)
	return c.Findings
}
