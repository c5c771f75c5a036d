package leak

import (
	"cmp"
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/result"
)

// urgency orders subjects: the lower, the worse.
type urgency struct {
	// verdict is the place in verdictOrder.
	verdict int
	// hoursLeft is until the limit. It is zero for one that got there, and infinite if that is not soon.
	hoursLeft float64
	// shrinking is bytes an hour, with the sign turned.
	shrinking float64
}

var verdictOrder = []result.Verdict{result.Fail, result.Inconclusive, result.Pass}

// soonHours is a month. A leak that reaches its limit later than that is ranked by its rate, as one with no limit is.
const soonHours = 30 * 24

func urgencyOf(f result.Finding) urgency {
	u := urgency{verdict: slices.Index(verdictOrder, f.Verdict), hoursLeft: math.Inf(1)}
	if f.Advisory && f.Verdict == result.Inconclusive {
		u.verdict = len(verdictOrder)
	}
	switch {
	case f.Check == catalog.AgentLimitCheck:
		u.hoursLeft = 0
	case f.Verdict == result.Fail && f.Limit != nil && f.Limit.Hours < soonHours:
		u.hoursLeft = f.Limit.Hours
	}
	if f.PerHour != nil && f.Unit == result.Unit(catalog.Bytes) {
		u.shrinking = -f.PerHour.Value
	}
	return u
}

func (u urgency) compare(other urgency) int {
	return cmp.Or(
		cmp.Compare(u.verdict, other.verdict),
		cmp.Compare(u.hoursLeft, other.hoursLeft),
		cmp.Compare(u.shrinking, other.shrinking),
	)
}

// SortWorstFirst orders the findings and the charts by subject. Failures come first: those that got to their limit,
// then those that soon will, then the others by their rate. A subject's own findings keep their order.
func SortWorstFirst(findings []result.Finding, charts []result.Series) {
	worst := map[string]urgency{}
	for _, f := range findings {
		u := urgencyOf(f)
		known, seen := worst[f.Subject]
		if seen && known.verdict == u.verdict {
			u.hoursLeft = min(u.hoursLeft, known.hoursLeft)
			u.shrinking = min(u.shrinking, known.shrinking)
		}
		if !seen || u.verdict <= known.verdict {
			worst[f.Subject] = u
		}
	}
	compare := func(a, b string) int { return cmp.Or(worst[a].compare(worst[b]), cmp.Compare(a, b)) }
	slices.SortStableFunc(findings, func(a, b result.Finding) int { return compare(a.Subject, b.Subject) })
	slices.SortStableFunc(charts, func(a, b result.Series) int { return compare(a.Subject, b.Subject) })
}
