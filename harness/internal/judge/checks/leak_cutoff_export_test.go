package checks

import (
	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/leak"
	"github.com/gpusoak/gpusoak/harness/result"
)

// JudgeCutOff judges the first agent's memory with excuseCutOff and no other context.
func JudgeCutOff(in Input) result.Finding {
	_, run := JudgeWithState(in)
	judged := leak.Case{Series: run.Series(&run.Agents()[0].Subject, catalog.Memory)}
	excuseCutOff(run, &judged)
	f, _ := leak.Judge(judged)
	return f
}
