package jobs

import (
	"math"

	"github.com/gpusoak/gpusoak/harness/internal/judge/trend"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

// joinTeeth makes one job of climbs that each fall back to where they began, and never to idle.
// They may be one job's garbage as well as the lives of a job that is killed, and the detector weighs that.
func joinTeeth(session []stretch, samples fit.Points) (joined []stretch) {
	for from := 0; from < len(session); {
		to := from + 1
		for to < len(session) && repeatsTooth(session[to-1], session[to], samples) {
			to++
		}
		s := session[from]
		if to-from > 1 {
			s = spanning(session[from:to], samples)
			s.teeth = to - from
		}
		joined = append(joined, s)
		from = to
	}
	return joined
}

func repeatsTooth(tooth, next stretch, samples fit.Points) bool {
	gain := samples.Y[tooth.to-1] - samples.Y[tooth.from]
	fellBack := math.Abs(samples.Y[next.from]-samples.Y[tooth.from]) < gain/2
	return tooth.ending == endsInFall && fellBack && keepsClimbing(samples.Y[tooth.from:tooth.to]) &&
		(next.isShort() || keepsClimbing(samples.Y[next.from:next.to]))
}

// keepsClimbing reports values whose later half adds a fair part of what they gain.
func keepsClimbing(y []float64) bool {
	late := fit.Last(y) - y[(len(y)-1)/2]
	return late > idleDrift && late >= keptPace*(fit.Last(y)-y[0])/2
}

// judgeTeeth gives slow teeth no pass, since a job that is killed and loads again between two samples leaves such.
func (l *gpuLog) judgeTeeth(j *Job, s stretch) {
	part := l.part(j.steady)
	part.Anonymous = true
	part.Limit = l.series.Limit
	j.Outcome = trend.Judge(part, l.partOptions())
	j.ToLimit = nil
	isSlow := j.Hours()/float64(s.teeth) > trend.SlowToothHours
	switch {
	case j.Verdict == trend.Leak:
		j.standing = leaking
	case j.Verdict == trend.Stable && !isSlow:
		j.standing = level
	case isSlow && (j.Verdict == trend.Stable || j.Rule == trend.WideBound):
		j.Outcome = trend.Outcome{Rule: trend.KillsOrGarbage, Level: j.Level}
		j.standing = suspect
	default:
		j.standing = suspect
	}
}
