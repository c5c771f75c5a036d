package trend_test

import (
	"flag"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend"
	"github.com/gpusoak/gpusoak/harness/result"
)

var (
	moreLogs = flag.String("logs", "", "a pattern of further logs for the ablation benchmark")
	only     = flag.String("only", "", "what the ablation benchmark switches off, as names with commas between")
)

// examples is how many of the stored findings that a rule changes are listed.
const examples = 3

// effect is what switching one rule or guard off changes.
type effect struct {
	held int // generated series in which the condition held
	trend.Tally
	storedChanges []string // the findings of stored logs and runs whose verdict or trigger changed
}

func (e *effect) add(t trend.Tally, sign int) {
	e.FalseAlarms += sign * t.FalseAlarms
	e.FalsePasses += sign * t.FalsePasses
	e.Found += sign * t.Found
	e.Passed += sign * t.Passed
	e.Named += sign * t.Named
	e.Misnamed += sign * t.Misnamed
	e.Missed += sign * t.Missed
	e.Miscosted += sign * t.Miscosted
}

// ablation has the effect of each condition that was tested, by name.
type ablation map[string]*effect

// try judges an input as usual, and then once without each condition that held.
// One that never held cannot matter to this input.
func try[T any](a ablation, judge func() T, compare func(e *effect, usual, without T)) T {
	defer trend.Ablate(nil)
	var mutex sync.Mutex
	held := map[string]bool{}
	trend.Ablate(func(name string, holds bool) bool {
		mutex.Lock()
		defer mutex.Unlock()
		held[name] = held[name] || holds
		return holds
	})
	usual := judge()
	// Without this rule there would be nothing to fit.
	delete(held, string(trend.TooFewSamples))
	for off := range held {
		if *only != "" && !slices.Contains(strings.Split(*only, ","), off) {
			continue
		}
		if a[off] == nil {
			a[off] = &effect{}
		}
		if held[off] {
			trend.Ablate(func(name string, holds bool) bool { return holds && name != off })
			compare(a[off], usual, judge())
		}
	}
	return usual
}

// tryStored compares the findings of each stored input with its usual ones, which the golden results pin.
func (a ablation) tryStored(b *testing.B, pattern string, judge func(path string) (*result.Result, error)) {
	paths, err := filepath.Glob(pattern)
	if err != nil {
		b.Fatal(err)
	}
	for _, path := range paths {
		findings := func() []result.Finding {
			r, err := judge(path)
			if err != nil {
				b.Fatal(err)
			}
			return r.Findings
		}
		try(a, findings, func(e *effect, usual, without []result.Finding) {
			if len(usual) != len(without) {
				e.storedChanges = append(e.storedChanges, filepath.Base(path)+": the number of findings changes")
				return
			}
			for i, f := range usual {
				if brief(f) != brief(without[i]) {
					change := fmt.Sprintf("%s, %s %s: %s becomes %s",
						filepath.Base(path), f.Subject, f.Metric, brief(f), brief(without[i]))
					e.storedChanges = append(e.storedChanges, change)
				}
			}
		})
	}
}

func brief(f result.Finding) string {
	if f.Trigger != nil {
		return fmt.Sprintf("%s by %s", f.Verdict, f.Trigger.Name)
	}
	return string(f.Verdict)
}

func judgeRun(path string) (*result.Result, error) {
	return harness.Judge(path, harness.JudgeOptions{})
}

// judgeLog gives a log that cannot be read as it is a second try, as one that has no times.
func judgeLog(path string) (*result.Result, error) {
	r, err := harness.Analyze([]string{path}, nil, harness.LogOptions{}, harness.JudgeOptions{})
	if err != nil || r.Complete {
		return r, err
	}
	return harness.Analyze([]string{path}, nil, harness.LogOptions{Interval: 15 * time.Second}, harness.JudgeOptions{})
}

func (e *effect) print(name string) {
	fmt.Printf("| %s | %d | %+d | %+d | %+d | %+d | %+d | %+d | %+d | %+d | %d |\n",
		name, e.held, e.FalsePasses, e.FalseAlarms, e.Found, e.Passed,
		e.Named, e.Misnamed, e.Miscosted, e.Missed, len(e.storedChanges))
}

// BenchmarkAblation switches each rule and guard off in turn, and prints what
// changes. Its figures are in docs/method.md. Run it with -benchtime 1x.
func BenchmarkAblation(b *testing.B) {
	for b.Loop() {
		a := ablation{}
		var all effect
		trend.EachTrial(func(judge func() trend.Tally) {
			all.held++
			all.add(try(a, judge, func(e *effect, usual, without trend.Tally) {
				e.held++
				e.add(without, +1)
				e.add(usual, -1)
			}), +1)
		})
		a.tryStored(b, "../../../testdata/runs/*", judgeRun)
		a.tryStored(b, "../../../testdata/logs/*", judgeLog)
		a.tryStored(b, *moreLogs, judgeLog)

		fmt.Println("| Off | Held in | False passes | False alarms | Leaks found | Healthy passed |",
			"Named rightly | Named wrongly | Costed wrongly | Intervals missed | Stored findings changed |")
		all.print("nothing (totals)")
		names := slices.Sorted(maps.Keys(a))
		for _, name := range names {
			a[name].print(name)
		}
		for _, name := range names {
			changes := a[name].storedChanges
			for _, change := range changes[:min(len(changes), examples)] {
				fmt.Printf("without %s: %s\n", name, change)
			}
		}
	}
}
