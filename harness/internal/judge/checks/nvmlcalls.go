package checks

import (
	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

func init() { register(catalog.NVMLCallsCheck, func(*state.Run) check { return nvmlCalls{} }) }

type nvmlCalls struct{}

func (nvmlCalls) observe(*record.Row, *state.Poll) {}

func (nvmlCalls) report() report {
	why := reason{"no call was recorded", tryNewerVersion}
	return report{findings: []result.Finding{nothingJudged(catalog.NVMLCallsCheck, why)}}
}
