package checks

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// tenantPointsPerRun is shared among the GPUs' charts. Each point has a value for every part.
	tenantPointsPerRun = 2400
	// leastTenantPoints is what a chart keeps however many GPUs there are.
	leastTenantPoints = 300
	// otherTenants names the part for the processes that have none of their own.
	otherTenants = "others"
)

// tenantChartPoints bounds each GPU's chart. Zero is no bound.
func tenantChartPoints(run *state.Run) int {
	if run.AllSamples() {
		return 0
	}
	return max(leastTenantPoints, tenantPointsPerRun/max(1, len(run.Header().Node.GPUs)))
}

// chartedTenant is one process on one GPU. A process that is given the same PID later is another.
type chartedTenant struct {
	gpuProcess
	since   record.Millis
	command string
	// idleAs is its command in its latest stretch of idling, and idleGiBHours is the sum of them all.
	idleAs       string
	idleGiBHours float64
	// part is its name in the chart, once that is made. It is empty for one of the others.
	part string
}

func byArrival(a, b *chartedTenant) int {
	return cmp.Or(cmp.Compare(a.since, b.since), cmp.Compare(a.pid, b.pid))
}

// tenantChart records who held how much of one GPU's memory, on both sides of each change.
type tenantChart struct {
	most   int // points; zero keeps all
	points []tenantPoint
	// polled has the holdings of the poll that is being added.
	polled []tenantHolding
}

type tenantPoint struct {
	at       record.Millis
	total    float64
	holdings []tenantHolding
}

type tenantHolding struct {
	tenant *chartedTenant
	bytes  float64
}

func (c *tenantChart) hold(tenant *chartedTenant, bytes float64) {
	if bytes > 0 {
		c.polled = append(c.polled, tenantHolding{tenant, bytes})
	}
}

// endPoll makes a point of what was given to hold.
func (c *tenantChart) endPoll(at record.Millis) {
	polled := c.polled
	c.polled = c.polled[:0]
	slices.SortFunc(polled, func(a, b tenantHolding) int { return cmp.Compare(a.tenant.pid, b.tenant.pid) })
	last := len(c.points) - 1
	if last > 0 && slices.Equal(c.points[last].holdings, polled) && slices.Equal(c.points[last-1].holdings, polled) {
		c.points[last].at = at
		return
	}
	point := tenantPoint{at: at, holdings: slices.Clone(polled)}
	for _, holding := range polled {
		point.total += holding.bytes
	}
	c.points = append(c.points, point)
	if c.most > 0 && len(c.points) > c.most {
		c.thin()
	}
}

// thin leaves at most half of the points: in each of equal spans of time, the lowest and
// the highest, which keep the spikes, and the first and the last, which keep a long stretch level.
func (c *tenantChart) thin() {
	const keptPerSpan = 4
	spans := record.Millis(c.most / 2 / keptPerSpan)
	width := max(0, c.points[len(c.points)-1].at-c.points[0].at)/spans + 1
	spanOf := func(i int) record.Millis { return (c.points[i].at - c.points[0].at) / width }
	var kept []tenantPoint
	for first := 0; first < len(c.points); {
		last, low, high := first, first, first
		for last+1 < len(c.points) && spanOf(last+1) <= spanOf(first) {
			last++
			if c.points[last].total < c.points[low].total {
				low = last
			}
			if c.points[last].total > c.points[high].total {
				high = last
			}
		}
		for _, i := range slices.Compact([]int{first, min(low, high), max(low, high), last}) {
			kept = append(kept, c.points[i])
		}
		first = last + 1
	}
	c.points = kept
}

// namedTenants chooses those that idled the most, and then those that held the most. They are in order of arrival.
func (c *tenantChart) namedTenants() []*chartedTenant {
	held := map[*chartedTenant]float64{}
	for i, point := range c.points {
		span := c.points[min(i+1, len(c.points)-1)].at - point.at
		for _, holding := range point.holdings {
			held[holding.tenant] += gibHours(holding.bytes, span)
		}
	}
	ranked := slices.SortedFunc(maps.Keys(held), func(a, b *chartedTenant) int {
		return cmp.Or(cmp.Compare(b.idleGiBHours, a.idleGiBHours), cmp.Compare(held[b], held[a]), byArrival(a, b))
	})
	named := ranked[:min(len(ranked), mostGPUParts)]
	slices.SortFunc(named, byArrival)
	return named
}

// series gives each named tenant its part. It has no parts if no tenant held any memory.
func (c *tenantChart) series(gpu string) result.Series {
	chart := result.Series{Subject: gpu, Metric: result.TenantMemory, Unit: result.Unit(catalog.Bytes)}
	addPart := func(name string) {
		chart.Parts = append(chart.Parts, result.Part{Name: name, Values: make([]float64, len(c.points))})
	}
	named := c.namedTenants()
	uses := map[uint32]int{}
	for _, tenant := range named {
		uses[tenant.pid]++
		tenant.part = nameProcess(int(tenant.pid), cmp.Or(tenant.idleAs, tenant.command))
		if uses[tenant.pid] > 1 {
			tenant.part += fmt.Sprintf(" #%d", uses[tenant.pid])
		}
		addPart(tenant.part)
	}
	for i, point := range c.points {
		chart.Seconds = append(chart.Seconds, point.at.Seconds())
		chart.Values = append(chart.Values, point.total)
		for _, holding := range point.holdings {
			part := slices.Index(named, holding.tenant)
			if part < 0 {
				part = len(named)
			}
			if part == len(chart.Parts) {
				addPart(otherTenants)
			}
			chart.Parts[part].Values[i] += holding.bytes
		}
	}
	return chart
}

// charts has one for each GPU on which a tenant held memory, by index.
func (c *idleHolder) charts() []result.Series {
	byIndex := func(a, b string) int {
		return cmp.Or(cmp.Compare(c.describeGPU(a).Index, c.describeGPU(b).Index), cmp.Compare(a, b))
	}
	var charts []result.Series
	for _, gpu := range slices.SortedFunc(maps.Keys(c.gpus), byIndex) {
		chart := c.gpus[gpu].chart.series(gpu)
		chart.Start = c.run.Header().Started.Add(c.run.Downtime().Duration())
		if len(chart.Parts) > 0 {
			charts = append(charts, chart)
		}
	}
	return charts
}
