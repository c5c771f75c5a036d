package times

import (
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
)

// The values of --date-order.
const (
	DayFirst   = "dmy"
	MonthFirst = "mdy"
)

// spellings is how the dates of a whole log were written.
type spellings struct {
	seen flags
	// firstLine has the first line with each of dayFirst, monthFirst and eitherOrder.
	firstLine map[flags]int
}

func (s spellings) has(f flags) bool {
	return s.seen&f != 0
}

// resolveDates puts dates and times of day on one axis.
func (r *resolver) resolveDates() error {
	r.forgetUnusedDates()
	spelled := r.spellings()
	r.axis.Dated = !spelled.has(noYear)
	order, err := r.dateOrder(spelled)
	if err != nil {
		return err
	}
	if order == DayFirst {
		for _, m := range r.all() {
			m.nanos = m.dayFirstNanos()
		}
	}
	if spelled.has(noYear) {
		r.supplyYears()
	}
	if err := r.checkDates(); err != nil {
		return err
	}
	if spelled.has(vagueZone) {
		r.axis.Dated = false
		r.notes.Add("the time zone's letters do not identify it, which changes no rate, so the start date was left out")
	}
	r.supplyDays()
	for _, m := range r.all() {
		m.nanos -= int64(m.offset) * int64(time.Minute)
	}
	return nil
}

// forgetUnusedDates clears the times that have no samples. It keeps the date lines
// of a log with bare times of day, since they give the day of the rows below them.
func (r *resolver) forgetUnusedDates() {
	needsDays := false
	for _, m := range r.all() {
		if m.Used && m.Kind == TimeOfDay {
			needsDays = true
			break
		}
	}
	for _, m := range r.all() {
		givesDay := needsDays && m.Source == FromDateLine
		if !m.Used && !givesDay {
			m.Stamp = Stamp{}
		}
	}
}

func (r *resolver) spellings() spellings {
	s := spellings{firstLine: map[flags]int{}}
	for _, m := range r.all() {
		order := m.flags & (dayFirst | monthFirst | eitherOrder)
		if order&^s.seen != 0 {
			s.firstLine[order] = m.Line()
		}
		s.seen |= m.flags
	}
	return s
}

// dateOrder decides how to read dates such as 01/02/2026. It is empty when there are none and no flag.
func (r *resolver) dateOrder(spelled spellings) (string, error) {
	flag := r.settings.DateOrder
	dayFirstLine := spelled.firstLine[dayFirst]
	monthFirstLine := spelled.firstLine[monthFirst]
	switch {
	case flag == DayFirst && spelled.has(monthFirst):
		return "", text.LineError(monthFirstLine, "the date has its month first, against --date-order dmy")
	case flag == MonthFirst && spelled.has(dayFirst):
		return "", text.LineError(dayFirstLine, "the date has its day first, against --date-order mdy")
	case spelled.has(dayFirst) && spelled.has(monthFirst):
		return "", text.LineError(dayFirstLine,
			"the date has its day first, but that on line %d has its month first: write them one way", monthFirstLine)
	case flag != "" || !spelled.has(eitherOrder):
		return flag, nil
	case spelled.has(dayFirst):
		r.notes.Add("dates were read day first, as line %d requires", dayFirstLine)
		return DayFirst, nil
	case spelled.has(monthFirst):
		r.notes.Add("dates were read month first, as line %d requires", monthFirstLine)
		return MonthFirst, nil
	case spelled.has(dotted):
		r.notes.Add("dates with dots were read day first; --date-order overrides that")
		return DayFirst, nil
	}
	if order, ok := r.inferDateOrder(); ok {
		return order, nil
	}
	return "", text.LineError(spelled.firstLine[eitherOrder],
		"the dates can be read day first or month first: pass --date-order dmy or --date-order mdy")
}

// dayFirstNanos returns the time that the stamp has if its date is read day first.
func (s Stamp) dayFirstNanos() int64 {
	if !s.has(eitherOrder) {
		return s.nanos
	}
	year, month, day := time.Unix(0, s.nanos).UTC().Date()
	swapped := time.Date(year, time.Month(day), int(month), 0, 0, 0, 0, time.UTC)
	return swapped.UnixNano() + s.nanos%int64(Day)
}

// inferDateOrder decides the order only where it cannot matter, or where the
// wrong one would put a month between two samples that are a few hours apart.
func (r *resolver) inferDateOrder() (string, bool) {
	var previous *Moment
	var longestMonthFirst, longestDayFirst time.Duration // of the gaps, read each way
	sameDates := true
	sameGaps := true
	for _, m := range r.all() {
		if !m.hasDate() {
			continue
		}
		if previous != nil {
			gapMonthFirst := time.Duration(m.nanos - previous.nanos)
			gapDayFirst := time.Duration(m.dayFirstNanos() - previous.dayFirstNanos())
			longestMonthFirst = max(longestMonthFirst, gapMonthFirst.Abs())
			longestDayFirst = max(longestDayFirst, gapDayFirst.Abs())
			sameGaps = sameGaps && gapMonthFirst == gapDayFirst
		}
		sameDates = sameDates && m.dayFirstNanos() == m.nanos
		previous = m
	}

	const overnight = 20 * time.Hour
	const crossesMidnight = "dates were read %s first, since the log then runs on over midnight; " +
		"--date-order overrides that"
	switch {
	case sameDates:
		return MonthFirst, true
	case sameGaps:
		r.axis.Dated = false
		r.notes.Add("the date can be read day first or month first, which changes no rate, so it was left out; " +
			"--date-order settles it")
		return MonthFirst, true
	case longestDayFirst < overnight:
		r.notes.Add(crossesMidnight, "day")
		return DayFirst, true
	case longestMonthFirst < overnight:
		r.notes.Add(crossesMidnight, "month")
		return MonthFirst, true
	}
	return "", false
}

// supplyYears gives each date that has no year, as in syslog, the year that puts
// it nearest to the date before it.
func (r *resolver) supplyYears() {
	// The dates are held in a leap year. They move to the next year unless one of them is 29 February.
	years := 1
	for _, m := range r.all() {
		_, month, day := time.Unix(0, m.nanos).UTC().Date()
		if m.has(noYear) && month == time.February && day == 29 {
			years = 0
		}
	}
	const halfYear = int64(183 * Day)
	var previous int64
	for _, m := range r.all() {
		if !m.has(noYear) {
			continue
		}
		switch step := m.nanos - previous; {
		case previous == 0:
		case step < -halfYear:
			years++
		case step > halfYear:
			years--
		}
		previous = m.nanos
		m.nanos = time.Unix(0, m.nanos).UTC().AddDate(years, 0, 0).UnixNano()
	}
}

// checkDates refuses dates that would put a false gap between two samples.
func (r *resolver) checkDates() error {
	var previous *Moment
	for _, m := range r.all() {
		if !m.Used || !m.hasDate() {
			continue
		}
		if previous != nil {
			if err := checkGap(previous, m); err != nil {
				return err
			}
		}
		previous = m
	}
	return nil
}

func checkGap(previous, m *Moment) error {
	gap := time.Duration(m.nanos - previous.nanos).Abs()
	// Daylight saving moves a zone by an hour at most.
	zoneShift := (time.Duration(m.offset-previous.offset) * time.Minute).Abs()
	switch {
	case m.has(shortYear) && gap > 300*Day:
		return text.LineError(m.Line(),
			"the date is a year from the one before, so its two-digit year may come first: write years in full")
	case m.has(noYear) != previous.has(noYear):
		return text.LineError(m.Line(), "some dates have a year and some have none: write them one way")
	case (m.has(vagueZone) || previous.has(vagueZone)) && zoneShift > time.Hour:
		return text.LineError(m.Line(),
			"the time zone changes, and its letters do not say by how much: write zones as offsets, such as +08:00")
	}
	return nil
}
