package compare

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/result"
)

// pidSuffix tells apart the processes that one pattern matched.
var pidSuffix = regexp.MustCompile(` \(PID \d+\)$`)

// WithoutPID is a subject's name without the PID that one run gave it.
func WithoutPID(name string) string {
	if !strings.HasSuffix(name, ")") { // a large fleet calls this too often to run the pattern each time
		return name
	}
	return pidSuffix.ReplaceAllString(name, "")
}

// subject is an agent, or what a log has a series of.
type subject struct {
	result.Agent
	source string
}

func subjectsOf(r *result.Result) []subject {
	var all []subject
	for _, a := range r.Agents {
		all = append(all, subject{Agent: a})
	}
	if r.Run != nil {
		return all
	}
	seen := map[subject]bool{}
	for _, f := range r.Findings {
		s := subject{result.Agent{Name: f.Subject}, f.Source}
		if !seen[s] {
			seen[s] = true
			all = append(all, s)
		}
	}
	return all
}

// subjectKey is what two subjects must share to be taken for the same: a name,
// and perhaps a file or a command.
type subjectKey struct{ name, detail string }

// subjectKeys are tried in turn, the surest first. Subjects with the same key
// are paired in the order in which their runs list them.
var subjectKeys = []func(subject) subjectKey{
	func(s subject) subjectKey { return subjectKey{s.Name, s.source} },
	func(s subject) subjectKey { return subjectKey{s.Name, ""} },
	func(s subject) subjectKey { return subjectKey{WithoutPID(s.Name), s.Command} },
	func(s subject) subjectKey { return subjectKey{WithoutPID(s.Name), ""} },
}

// subjectPair is a subject of the new run, and the same one in the old run or nil.
type subjectPair struct {
	before *subject
	after  subject
}

// matchSubjects has a pair for each subject of the new run.
func matchSubjects(before, after *result.Result) []subjectPair {
	oldSubjects := subjectsOf(before)
	var pairs []subjectPair
	for _, s := range subjectsOf(after) {
		pairs = append(pairs, subjectPair{after: s})
	}
	if len(oldSubjects) == 1 && len(pairs) == 1 {
		pairs[0].before = &oldSubjects[0] // two releases often go by two names
		return pairs
	}

	taken := map[*subject]bool{}
	for _, keyOf := range subjectKeys {
		free := map[subjectKey][]*subject{}
		for i, s := range oldSubjects {
			if !taken[&oldSubjects[i]] {
				free[keyOf(s)] = append(free[keyOf(s)], &oldSubjects[i])
			}
		}
		for i, p := range pairs {
			key := keyOf(p.after)
			if p.before == nil && len(free[key]) > 0 {
				pairs[i].before = free[key][0]
				taken[free[key][0]] = true
				free[key] = free[key][1:]
			}
		}
	}
	return pairs
}

// findingKey is what a finding is about.
type findingKey struct {
	check, subject, source string
	metric                 result.Metric
}

func keyOf(f result.Finding) findingKey { return findingKey{f.Check, f.Subject, f.Source, f.Metric} }

// Match pairs the findings of two results, which the pairs point into. The
// first pairs are those of after's findings, in order; those that only before
// has follow. A side that passed an NVML call without a finding is given one.
func Match(before, after *result.Result) []result.Pair {
	oldSubjects := map[subjectKey]*subject{}
	for _, p := range matchSubjects(before, after) {
		oldSubjects[subjectKey{p.after.Name, p.after.source}] = p.before
	}
	free := map[findingKey][]*result.Finding{}
	for i, f := range before.Findings {
		free[keyOf(f)] = append(free[keyOf(f)], &before.Findings[i])
	}

	var pairs []result.Pair
	taken := map[*result.Finding]bool{}
	for i, f := range after.Findings {
		pair := result.Pair{New: &after.Findings[i]}
		key, mayExist := oldKey(f, oldSubjects)
		if mayExist && len(free[key]) > 0 {
			pair.Old = free[key][0]
			taken[pair.Old] = true
			free[key] = free[key][1:]
		} else {
			pair.Old = PassedCall(before, RunFinding{pair.New, after})
		}
		pairs = append(pairs, pair)
	}
	for i := range before.Findings {
		if !taken[&before.Findings[i]] {
			old := &before.Findings[i]
			pairs = append(pairs, result.Pair{Old: old, New: PassedCall(after, RunFinding{old, before})})
		}
	}
	return pairs
}

// oldKey is the key that a new finding would have in the old run. It has none
// when it is about an agent that the old run lacks.
func oldKey(f result.Finding, oldSubjects map[subjectKey]*subject) (key findingKey, mayExist bool) {
	key = keyOf(f)
	old, isSubject := oldSubjects[subjectKey{f.Subject, f.Source}]
	if !isSubject || !aboutAgent(f.Check) {
		return key, true
	}
	if old == nil {
		return key, false
	}
	key.subject = old.Name
	key.source = old.source
	return key, true
}

// aboutAgent keeps an agent that is named "host" from being taken for the vantage.
func aboutAgent(check string) bool {
	return slices.Contains([]string{
		catalog.LeakCheck, catalog.AgentAliveCheck, catalog.AgentLimitCheck, catalog.AgentPageCheck,
		catalog.AgentAccuracyCheck,
	}, check)
}

// AnyInCommon reports whether two runs made the same check on the same subject.
// Every run is checked for validity, so that check does not count.
func AnyInCommon(pairs []result.Pair) bool {
	return slices.ContainsFunc(pairs, func(p result.Pair) bool {
		return p.Old != nil && p.New != nil && p.New.Check != catalog.RunValidCheck
	})
}
