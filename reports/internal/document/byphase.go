package document

import "github.com/gpusoak/gpusoak/harness/result"

// growthByPhase has the open findings, and on a page or when asked, the passes too.
func (r run) growthByPhase() Block {
	t := newTable("Growth by phase",
		textColumn("Subject"), textColumn("Metric"), textColumn("Phase"),
		numberColumn("Growth"), numberColumn("95% interval"), textColumn("During"))
	t.Note = "What one pass leaves, from the rest before it to the rest after it. The first repeat is left out."
	findings := r.open()
	if r.format == HTML || r.verbose {
		agents := agentNames(r.Result)
		for _, f := range withStatus(r.Findings, Pass) {
			if agents[f.Subject] {
				findings = append(findings, f)
			}
		}
	}
	loads := loadOfPhases(r.Phases)
	for _, f := range findings {
		unit := findingUnit(f)
		for _, phase := range f.ByPhase {
			t.add(
				f.Subject, metricName(f.Metric), phase.Phase,
				signed(unit, phase.PerPass.Value), bounds(unit, phase.PerPass), loads[phase.Phase])
		}
	}
	return t
}

// loadOfPhases describes the last pass through each phase, as in "10s, 200 × request".
func loadOfPhases(phases []result.Phase) map[string]string {
	loads := map[string]string{}
	for _, repeats := range groupBy(phases, func(p result.Phase) string { return p.Name }) {
		p := repeats[len(repeats)-1]
		loads[p.Name] = join(", ",
			duration(p.To-p.From),
			textIf(p.Action != "", timesDone(p.Actions, p.Action)),
			textIf(p.Processes > 0, count(p.Processes, "GPU process")))
	}
	return loads
}

// timesDone does without a plural, as an action may have any name.
func timesDone(times int, action string) string { return Whole(times) + " × " + action }

// actions lists what was done to the agents.
func (r run) actions() Block {
	t := newTable("Actions", textColumn("Name"), numberColumn("Done"), numberColumn("Failed"), textColumn("Does"))
	for _, a := range r.Actions {
		t.add(a.Name, Whole(a.Done), Whole(a.Failed), a.Does)
	}
	return t
}

// actionsDone is as in "200 × request (3 failed), 40 × reload".
func actionsDone(actions []result.Action) string {
	var all []string
	for _, a := range actions {
		all = append(all, timesDone(a.Done, a.Name)+textIf(a.Failed > 0, inParentheses(Whole(a.Failed)+" failed")))
	}
	return join(", ", all...)
}
