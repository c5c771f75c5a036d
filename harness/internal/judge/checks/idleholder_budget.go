package checks

import (
	"cmp"
	"fmt"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// idleBudgetSubject is that of the finding on the idle budget.
const idleBudgetSubject = "idle budget"

// budget is in GiB-hours. Zero is none.
func (c *idleHolder) budget() float64 { return c.run.Header().IdleBudget / catalog.GiB }

// judgeBudget fails on the idling that is known, and passes only if all that is in doubt would fit as well.
// It takes what the polls gave the check as a whole.
func (c *idleHolder) judgeBudget(seen evidence) result.Finding {
	totals := c.ledger.totals()
	grace := duration(c.run.Header().Grace)
	budget := formatGiBHours(c.budget())
	held := fmt.Sprintf("GPU memory held idle past the grace of %s comes to %s", grace, formatGiBHours(totals.known))

	seen.blocker = cmp.Or(seen.blocker, totals.unmeasured)
	switch {
	case totals.known > c.budget() && !c.jobUnfit:
		seen.fail("budget", fmt.Sprintf("%s, over the budget of %s: %s.", held, budget, c.nameLargestStretches()),
			"Make each release its memory or exit between its tasks; --ignore excuses one that is meant to stay.")
	case totals.known+totals.unsure > c.budget():
		seen.blocker = cmp.Or(seen.blocker, reason{
			fmt.Sprintf("%s, and to as much as %s with the time that polls missed or left open, against a budget of %s",
				held, formatGiBHours(totals.known+totals.unsure), budget),
			"See the run's events for gaps in the polls; if many processes share the GPU, give a longer --grace.",
		})
	}
	passed := fmt.Sprintf("%s, within the budget of %s.", held, budget)
	f := seen.finding(catalog.IdleHolderCheck, idleBudgetSubject, passed, hardlyPolled)
	withholdPass(&f, pollsEndEarly(c.run, c.lastPoll))
	return f
}

// idlingNotes say who idled, and what could not be seen.
func (c *idleHolder) idlingNotes() []string {
	totals := c.ledger.totals()
	var notes []string
	if totals.stretches > 0 {
		notes = append(notes, fmt.Sprintf("GPU memory was held idle past the grace of %s, %s in all: %s.",
			duration(c.run.Header().Grace), formatGiBHours(totals.known), c.nameLargestStretches()))
	}
	if totals.unmeasured.given() {
		notes = append(notes, "Not all idling could be measured: "+totals.unmeasured.why+".")
	}
	return notes
}

// nameLargestStretches describes the first few stretches, and says how many more there are.
func (c *idleHolder) nameLargestStretches() string {
	var named []string
	for _, entry := range c.ledger.entries {
		if entry.counts() && len(named) < mostNamed {
			named = append(named, c.describeStretch(entry.IdleStretch))
		}
	}
	if rest := c.ledger.totals().stretches - len(named); rest > 0 {
		named = append(named, fmt.Sprintf("%d more", rest))
	}
	return words.List(named, "and")
}

func (c *idleHolder) describeStretch(s result.IdleStretch) string {
	amount := "an unknown amount"
	if s.Bytes > 0 {
		amount = words.Bytes(s.Bytes)
	}
	if len(c.run.Header().Node.GPUs) > 1 {
		amount += fmt.Sprintf(" on GPU %d", c.describeGPU(s.GPU).Index)
	}
	return fmt.Sprintf("%s held %s for %s", nameProcess(s.PID, s.Name), amount, words.Seconds(s.Seconds))
}

// describeIdling is nil if there is nothing to say. The charts must have been made, since they name their parts.
func (c *idleHolder) describeIdling() *result.Idling {
	totals := c.ledger.totals()
	if len(c.ledger.entries) == 0 && totals.unsure == 0 && c.budget() == 0 {
		return nil
	}
	return &result.Idling{
		GraceSeconds:   c.run.Header().Grace.Seconds(),
		GiBHours:       totals.known,
		UnsureGiBHours: totals.unsure,
		BudgetGiBHours: c.budget(),
		Stretches:      c.ledger.stretches(),
		Omitted:        c.ledger.omitted,
	}
}

// formatGiBHours writes an amount in a form that --idle-budget takes.
func formatGiBHours(amount float64) string { return catalog.GiBHours.Format(amount) + " GiB-h" }
