package checks

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

// lazyMap makes each value when it is first asked for. Checks key it by vantage or by GPU.
type lazyMap[T any] map[string]*T

func (m lazyMap[T]) at(key string) *T {
	value := m[key]
	if value == nil {
		value = new(T)
		m[key] = value
	}
	return value
}

// fromHost reports whether there is a poll, and it is from the host.
func fromHost(poll *state.Poll) bool { return poll != nil && poll.Vantage == record.Host }

// hadVantage reports whether the run's runtime could give a vantage. All but the host need containers.
func hadVantage(run *state.Run, vantage string) bool {
	runtime := run.Header().Runtime
	return vantage == record.Host || (runtime != "" && runtime != "process")
}

// judgeVantages gives a finding for each vantage that the run asked for, apart from those skipped.
func judgeVantages(
	run *state.Run, check string, judge func(vantage string) result.Finding, skipped ...string,
) []result.Finding {
	var findings []result.Finding
	for _, vantage := range run.Header().Vantages {
		if slices.Contains(skipped, vantage) {
			continue
		}
		if !hadVantage(run, vantage) {
			findings = append(findings, notJudged(check, vantage, noContainers))
			continue
		}
		f := judge(vantage)
		withholdPass(&f, pollsMissing(run, vantage))
		findings = append(findings, f)
	}
	return findings
}

var noContainers = reason{
	"this needs workers in a container, and the run had neither Docker nor a PID namespace for them",
	"Use --runtime docker or --runtime namespace; gpusoak doctor says what this node lacks for them.",
}
