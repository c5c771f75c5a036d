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

// subject is an agent, or what a log has a series of.
type subject struct {
	result.Agent
	source string
}

func subjects(r *result.Result) []subject {
	var all []subject
	for _, a := range r.Agents {
		all = append(all, subject{Agent: a})
	}
	if r.Run != nil {
		return all
	}
	seen := map[subject]bool{}
	for _, f := range r.Findings {
		if s := (subject{result.Agent{Name: f.Subject}, f.Source}); !seen[s] {
			seen[s], all = true, append(all, s)
		}
	}
	return all
}

// likeness is what two subjects must share to be taken for the same.
type likeness struct{ name, beside string }

func (s subject) stem() string { return Stem(s.Name) }

// Stem is a subject's name without the PID that one run gave it.
func Stem(name string) string {
	if !strings.HasSuffix(name, ")") {
		return name
	}
	return pidSuffix.ReplaceAllString(name, "")
}

// likenesses are tried in turn, the surest first. Subjects that are equally
// alike pair off in the order of their runs.
var likenesses = []func(subject) likeness{
	func(s subject) likeness { return likeness{s.Name, s.source} },
	func(s subject) likeness { return likeness{s.Name, ""} },
	func(s subject) likeness { return likeness{s.stem(), s.Command} },
	func(s subject) likeness { return likeness{s.stem(), ""} },
}

// partners gives, for each new subject, the index of its old self or -1.
func partners(olds, news []subject) []int {
	if len(olds) == 1 && len(news) == 1 {
		return []int{0} // two releases often go by two names
	}
	partner, taken := slices.Repeat([]int{-1}, len(news)), make([]bool, len(olds))
	for _, like := range likenesses {
		free := map[likeness][]int{}
		for o, s := range olds {
			if !taken[o] {
				free[like(s)] = append(free[like(s)], o)
			}
		}
		for n, s := range news {
			if queue := free[like(s)]; partner[n] < 0 && len(queue) > 0 {
				partner[n], taken[queue[0]], free[like(s)] = queue[0], true, queue[1:]
			}
		}
	}
	return partner
}

// question is what a finding answers, in the words of the old run.
type question struct {
	check, subject, source string
	metric                 result.Metric
}

// Match pairs the findings of two results, which the pairs point into. The
// first pairs are those of after's findings, in order; those that only before
// has follow.
func Match(before, after *result.Result) []result.Pair {
	olds, news := subjects(before), subjects(after)
	formerly := map[likeness]*subject{}
	for n, o := range partners(olds, news) {
		name := likeness{news[n].Name, news[n].source}
		if formerly[name] = nil; o >= 0 {
			formerly[name] = &olds[o]
		}
	}
	free := map[question][]*result.Finding{}
	for i, f := range before.Findings {
		q := question{f.Check, f.Subject, f.Source, f.Metric}
		free[q] = append(free[q], &before.Findings[i])
	}
	var pairs []result.Pair
	taken := map[*result.Finding]bool{}
	for i, f := range after.Findings {
		pair, q := result.Pair{New: &after.Findings[i]}, question{f.Check, f.Subject, f.Source, f.Metric}
		if old, named := formerly[likeness{f.Subject, f.Source}]; named && aboutAgent(f.Check) {
			if old == nil {
				pairs = append(pairs, pair)
				continue
			}
			q.subject, q.source = old.Name, old.source
		}
		if queue := free[q]; len(queue) > 0 {
			pair.Old, taken[queue[0]], free[q] = queue[0], true, queue[1:]
		}
		pairs = append(pairs, pair)
	}
	for i := range before.Findings {
		if old := &before.Findings[i]; !taken[old] {
			pairs = append(pairs, result.Pair{Old: old})
		}
	}
	return pairs
}

// aboutAgent keeps an agent that is named "host" from being taken for the vantage.
func aboutAgent(check string) bool {
	return check == catalog.LeakCheck || check == catalog.AgentAliveCheck || check == catalog.AgentAccuracyCheck
}

// Shared reports whether a pair shows that two runs asked about the same thing.
// Every run is checked for validity, so that one shows nothing.
func Shared(p result.Pair) bool {
	return p.Old != nil && p.New != nil && p.New.Check != catalog.RunValidCheck
}
