package checks

import (
	"fmt"
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/words"
)

// during says when a level was.
func (l level) during() string {
	if l.phase == "" {
		return "with no workers"
	}
	return "in phase " + l.phase
}

// beside sets what the figure was beside the truth.
func (f *deviceFigure) beside(s sighting) string {
	return fmt.Sprintf("%s against NVML's %s %s",
		f.quantity.format(s.shown.value), f.quantity.format(s.mean), s.during())
}

// whyUnsettled gives a reason unless the figure has earned a pass.
func (f *deviceFigure) whyUnsettled(name string, paces *paceFinder) reason {
	truth := &f.truth.of[f.quantity]
	missed := f.tally.longestMissed
	switch {
	case f.tally.follows():
		return reason{}
	case !f.track.hasValue:
		return reason{
			fmt.Sprintf("%s never gave the %s", name, f.title()),
			"Check the preset, or the metric and its label, against the agent's page. " +
				"If it had not collected yet, run for longer.",
		}
	case truth.contradicted:
		return reason{
			fmt.Sprintf("NVML's own %s is less than the workers', so there is nothing to hold %s to", f.title(), name),
			"Run driver-check on this node.",
		}
	case f.tally.missed > 0 && math.IsNaN(missed.shown.value):
		return reason{
			fmt.Sprintf("%s gave no %s %s into the run", name, f.title(), duration(missed.to)),
			"See whether it stopped or its page failed, and run it again.",
		}
	case f.tally.missed > 0:
		// A phase is longer than its level by the time that workers take to start, and polls to come.
		enough := paces.pace().lag() + levelPollGap + busySettle/2
		return reason{
			fmt.Sprintf("%s's %s missed %d of %d steady stretches of up to %s (%s); it is stuck or slow, and %s",
				name, f.title(), f.tally.missed, f.tally.levels, duration(missed.length()), f.beside(missed),
				paces.describe()),
			fmt.Sprintf("Let it collect every second and say so in accuracy's interval, "+
				"or give a phase with steady workers and an idle one %s each.", duration(enough)),
		}
	}
	return reason{
		fmt.Sprintf("the %s never held still at two different levels while %s gave it", f.title(), name),
		"Give a phase of 5 seconds or more with a steady worker at a duty of 30 or more, and an idle one, " +
			"on a GPU with no other tenant.",
	}
}

// whyUnsettled gives a reason unless each figure of each GPU has earned a pass.
func (r *deviceReporter) whyUnsettled() reason {
	for _, f := range r.figures() {
		if f.truth.MIG {
			return reason{
				"MIG is enabled on " + f.truth.name() + ", so an agent's figures are its instances' and not the GPU's",
				"Run on a GPU without MIG.",
			}
		}
		if why := f.whyUnsettled(r.name, &r.paces); why.given() {
			return why
		}
	}
	return reason{}
}

// seenLevels counts the levels that its figures matched.
func (r *deviceReporter) seenLevels() (seen int) {
	for _, f := range r.figures() {
		seen += f.tally.seenCount()
	}
	return seen
}

// describePass gives one clause, or none if the agent has no figures of GPUs.
func (r *deviceReporter) describePass() []string {
	var names []string
	gpus, levels := 0, 0
	for q := range quantities {
		figures := r.sources[q].figures
		seen := 0
		for _, f := range figures {
			seen += f.tally.seenCount()
		}
		if seen > 0 {
			names = append(names, q.String())
			gpus = len(figures)
			levels = max(levels, seen)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s of %s matched NVML's in %d steady stretches",
		words.List(names, "and"), words.Count(gpus, "GPU"), levels)}
}

// details set figures beside the truth: those that are in question, or else the first GPU's.
func (r *deviceReporter) details() (sentences []string) {
	figures := slices.DeleteFunc(r.figures(), func(f *deviceFigure) bool {
		return f.tally.follows() && !r.hasFault(f.title())
	})
	inQuestion := len(figures) > 0
	if !inQuestion {
		figures = slices.DeleteFunc(r.figures(), func(f *deviceFigure) bool { return f.truth != r.figures()[0].truth })
	}
	for _, f := range figures[:min(len(figures), mostNamed)] {
		if sentence := f.describeExamples(r.name); sentence != "" {
			sentences = append(sentences, sentence)
		}
	}
	if inQuestion && len(sentences) > 0 {
		lag := duration(r.paces.pace().lag())
		sentences = append(sentences, fmt.Sprintf("A delay of %s was allowed for, as %s.", lag, r.paces.describe()))
	}
	return sentences
}

// describeExamples is empty if the figure was never compared.
func (f *deviceFigure) describeExamples(agent string) string {
	var examples []string
	for _, s := range f.examples {
		examples = append(examples, f.beside(s))
	}
	if len(examples) == 0 {
		return ""
	}
	sentence := fmt.Sprintf("%s's %s was %s", agent, f.title(), words.List(examples, "and"))
	if f.offset != 0 && f.tally.follows() {
		sentence += fmt.Sprintf("; the constant %s between them is taken for the driver's reserved memory",
			words.Bytes(math.Abs(f.offset)))
	}
	return sentence + "."
}

// notes are what a pass leaves open.
func (r *deviceReporter) notes() (sentences []string) {
	for _, f := range r.figures() {
		if f.tally.wrong > 0 {
			wrong := f.tally.firstWrong
			sentences = append(sentences, fmt.Sprintf("Its %s was wrong in %d of %d steady stretches, first at %s: %s.",
				f.title(), f.tally.wrong, f.tally.levels, duration(wrong.to), f.beside(wrong)))
		}
	}
	if len(r.sources[usedMemory].figures) > 1 || len(r.sources[deviceBusy].figures) > 1 {
		sentences = append(sentences, "Each GPU had the same workers, so figures that are swapped among them "+
			"may not show; to see that, run on one with --gpu.")
	}
	return sentences
}
