package times

import (
	"errors"
	"math"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
)

// ErrNoTimes is the error about a log that has no times, when --interval is not given.
var ErrNoTimes = errors.New("the log has no times: give the time between its samples with --interval, " +
	"such as --interval 15s, or name their column with --time-column")

// Settings are what the user and the rest of the log say about its times. Zero values say nothing.
type Settings struct {
	Interval  time.Duration // --interval
	Unit      time.Duration // --time-unit
	DateOrder string        // --date-order
	Thousands numbers.Thousands
}

// Axis says what a resolved timeline counts from.
type Axis struct {
	// Dated is set when it is real time since 1970.
	Dated bool
	// Relative is set when it starts at a zero that the log chose.
	Relative bool
	// FromInterval is set when the log has no times, and --interval spaced its rows.
	FromInterval bool
}

// Resolve puts the used moments on one axis, and notes what it had to assume.
func (t *Timeline) Resolve(settings Settings, notes *text.Notes) (Axis, error) {
	r := resolver{Timeline: t, settings: settings, notes: notes}
	err := r.resolve()
	return r.axis, err
}

type resolver struct {
	*Timeline
	settings Settings
	notes    *text.Notes
	axis     Axis
}

func (r *resolver) resolve() error {
	r.shiftTrailingDates()
	counts := r.countUsed()
	timed := counts.absolute + counts.relative
	all := timed + counts.untimed
	// One date at the top of a log is not the time of each of its rows.
	oneTimeForAll := !counts.varied && all > 1 && (r.HasRepeats || counts.untimed > 0)
	overridden := counts.fromProse == timed && r.settings.Interval > 0
	if timed == 0 || oneTimeForAll || overridden {
		return r.spaceByInterval(counts.firstLine)
	}

	if r.settings.Interval > 0 {
		r.notes.Add("--interval was not used, since the log has times")
	}
	if counts.fromProse > 0 {
		r.notes.Add("times were taken from the text between the rows; --interval overrides that")
	}
	r.axis.Relative = counts.relative > counts.absolute
	if err := r.dropOtherKinds(all, max(counts.absolute, counts.relative)); err != nil {
		return err
	}
	if r.axis.Relative {
		return r.resolveElapsed()
	}
	return r.resolveDates()
}

// usedCounts counts the used moments by the kind of time that they have.
type usedCounts struct {
	untimed   int
	absolute  int // dates and times of day
	relative  int
	fromProse int
	// varied is set when the times are not all the same.
	varied    bool
	firstLine int
}

func (r *resolver) countUsed() usedCounts {
	var counts usedCounts
	var first Stamp
	for _, m := range r.all() {
		if !m.Used {
			continue
		}
		if counts.firstLine == 0 {
			counts.firstLine = m.Line()
		}
		switch {
		case !m.Known():
			counts.untimed++
			continue
		case m.isRelative():
			counts.relative++
		default:
			counts.absolute++
		}
		if m.Source == FromProse {
			counts.fromProse++
		}
		if !first.Known() {
			first = m.Stamp
		}
		if m.Stamp != first {
			counts.varied = true
		}
	}
	return counts
}

// shiftTrailingDates handles a loop that prints the date after its rows. Such a log
// opens with rows that have no date, and ends with a date that has no rows.
func (r *resolver) shiftTrailingDates() {
	if r.Len() < 3 {
		return
	}
	last := r.At(r.Len() - 1)
	opensWithRows := !r.At(0).Known() && r.At(1).Source == FromDateLine
	endsWithDate := last.Source == FromDateLine && !last.Used
	if !opensWithRows || !endsWithDate {
		return
	}
	for i := range r.Len() - 1 {
		m := r.At(i)
		next := r.At(i + 1)
		m.Stamp = next.Stamp
		m.Source = next.Source
	}
	r.notes.Add("each date was taken to follow its rows, since the log starts with rows and ends with a date")
}

func (r *resolver) spaceByInterval(firstLine int) error {
	interval := r.settings.Interval
	if interval == 0 {
		return text.LineError(firstLine, "%w", ErrNoTimes)
	}
	var elapsed time.Duration
	for _, m := range r.all() {
		if !m.Used && !m.Gap {
			continue
		}
		if elapsed > maxElapsed || interval > maxElapsed {
			return text.LineError(m.Line(), "--interval %s makes the log longer than 50 years", interval)
		}
		m.Stamp = Stamp{Kind: Elapsed, nanos: int64(elapsed)}
		elapsed += interval
	}
	r.axis = Axis{Relative: true, FromInterval: true}
	r.notes.Add("the log has no times: its samples were taken to be %s apart, oldest first", interval)
	return nil
}

// dropOtherKinds leaves out the few rows whose time is missing, or is not of the axis's kind.
func (r *resolver) dropOtherKinds(all, kept int) error {
	noted := false
	for _, m := range r.all() {
		fits := m.Known() && m.isRelative() == r.axis.Relative
		if !m.Used || fits {
			continue
		}
		if text.TooManyLeftOut(all-kept, all) {
			return text.LineError(m.Line(), "%d of %d samples have no time, or another kind of time than the rest: "+
				"split the log, or name its times with --time-column", all-kept, all)
		}
		m.Used = false
		if !noted {
			r.notes.Add("rows with no time were left out, the first on line %d", m.Line())
			noted = true
		}
	}
	return nil
}

func (r *resolver) resolveElapsed() error {
	bareUnit := r.settings.Unit
	for _, m := range r.all() {
		if !m.Used {
			continue
		}
		if m.Kind == Unitless && bareUnit == 0 {
			if r.convertDayNumbers() {
				return nil
			}
			if !m.has(plusForm) {
				return text.LineError(m.Line(),
					"the time %g has no unit: pass --time-unit, such as --time-unit s", m.number())
			}
			bareUnit = time.Minute
			r.notes.Add("times such as t+60 have no unit and were taken for minutes; " +
				"rates are wrong unless they are, and --time-unit overrides that")
		}
		s, ok := r.asElapsed(m.Stamp, bareUnit)
		if !ok {
			return text.LineError(m.Line(), "the elapsed time is over 50 years: check --time-unit and --time-column")
		}
		m.Stamp = s
	}
	return nil
}

func (r *resolver) asElapsed(s Stamp, bareUnit time.Duration) (Stamp, bool) {
	count := float64(s.nanos)
	unit := time.Nanosecond
	if s.Kind == Unitless {
		count = s.number()
		unit = bareUnit
	}
	thousands := r.settings.Thousands
	if s.has(ambiguousPoint) && thousands[numbers.Point] || s.has(ambiguousComma) && thousands[numbers.Comma] {
		count *= 1000
	}
	return fromElapsed(count, unit)
}

// convertDayNumbers reads the times as a spreadsheet's day numbers, if they all
// are: between the years 2009 and 2064, and with a time of day.
func (r *resolver) convertDayNumbers() bool {
	const (
		firstDay = 40_000
		lastDay  = 60_000
		unixDay  = 25_569 // 1 January 1970
	)
	precise := false
	for _, m := range r.all() {
		if !m.Used {
			continue
		}
		days := m.number()
		if m.Kind != Unitless || days < firstDay || days > lastDay {
			return false
		}
		// Seconds of uptime fall in this range too, but are not given to five decimals.
		if math.Abs(days*1e4-math.Round(days*1e4)) > 1e-3 {
			precise = true
		}
	}
	if !precise {
		return false
	}
	for _, m := range r.all() {
		millis := (m.number() - unixDay) * float64(Day.Milliseconds())
		m.Stamp = Stamp{Kind: DateTime, nanos: int64(math.Round(millis)) * 1e6}
	}
	r.axis = Axis{Dated: true}
	r.notes.Add("the times were taken for a spreadsheet's day numbers; --time-unit overrides that")
	return true
}
