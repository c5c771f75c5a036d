package trend

import "slices"

// Rule is the name of a rule. It is the code that an outcome carries in place of a sentence.
type Rule string

// Listing is what a table says of a rule.
type Listing struct {
	Name    Rule
	Verdict Verdict
	// Defers is set for a rule that has no verdict of its own. It lets an earlier
	// table's outcome stand, under the name of the rule that decided there.
	Defers bool
}

func leak(name Rule) Listing         { return Listing{Name: name, Verdict: Leak} }
func stable(name Rule) Listing       { return Listing{Name: name, Verdict: Stable} }
func inconclusive(name Rule) Listing { return Listing{Name: name, Verdict: Inconclusive} }
func defers(name Rule) Listing       { return Listing{Name: name, Defers: true} }

// rule is a row of a table that judges evidence of type E.
type rule[E any] struct {
	Listing
	// holds is the condition. It is nil in a last row that always holds.
	holds func(E) bool
	// figures gives the rates, bounds and run length that go with the verdict.
	figures func(E) Outcome
}

// table is an ordered list of rules. The first that holds decides.
type table[E any] []rule[E]

func (t table[E]) decide(evidence E) (o Outcome, decided bool) {
	for _, r := range t {
		if r.holds == nil || guard(string(r.Name), r.holds(evidence)) {
			return r.stamp(r.figures(evidence)), true
		}
	}
	return Outcome{}, false
}

// judge is for a table whose last rule always holds.
func (t table[E]) judge(evidence E) Outcome {
	o, _ := t.decide(evidence)
	return o
}

// review lets an earlier outcome stand unless a rule holds.
func (t table[E]) review(earlier Outcome, evidence E) Outcome {
	if o, decided := t.decide(evidence); decided {
		return o
	}
	return earlier
}

func (t table[E]) listings() []Listing {
	listings := make([]Listing, len(t))
	for i, r := range t {
		listings[i] = r.Listing
	}
	return listings
}

// stamp puts the rule's name and verdict on its figures.
func (l Listing) stamp(o Outcome) Outcome {
	if l.Defers {
		return o
	}
	o.Rule = l.Name
	o.Verdict = l.Verdict
	if l.Verdict == Inconclusive {
		o.Creeping = false
		o.Named = nil
		o.Candidates = nil
	}
	return o
}

// Rules lists the rules of every table, in the order in which they are tried.
func Rules() []Listing {
	return slices.Concat(
		sampleRules.listings(),
		timeRules.listings(),
		totalsRules.listings(),
		unrepeatedRules.listings(),
		recurrenceRules.listings(),
		repeatRules.listings(),
		budgetRules.listings(),
		retentionRules.listings(),
		plateauRules.listings(),
		lifeRules.listings(),
		sawtoothRules.listings(),
		boundRules.listings(),
		caveatRules.listings(),
	)
}

// ablate is nil except in the ablation benchmark, which uses it to switch one condition off.
var ablate func(name string, holds bool) bool

// guard names a condition, so that the ablation benchmark can measure what it
// earns. Every rule passes through it, and so do the special cases within rules.
func guard(name string, holds bool) bool {
	if ablate != nil {
		return ablate(name, holds)
	}
	return holds
}
