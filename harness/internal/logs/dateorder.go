package logs

import "time"

// resolveCalendar puts dates and times of day on one axis.
func (c *collector) resolveCalendar() error {
	t := &c.timeline
	var all trait
	first := map[trait]int{} // the first line that proves each order
	needsDays := false
	for _, k := range t.ticks.all() {
		needsDays = needsDays || k.used && k.kind == clockOnly
	}
	for _, k := range t.ticks.all() {
		// A date with no rows matters only as the day of the times below it.
		if !k.used && (k.from != fromDateLine || !needsDays) {
			k.stamp = stamp{}
		}
		if order := k.traits & (dayFirst | monthFirst | eitherOrder); order&^all != 0 {
			first[order] = int(k.line)
		}
		all |= k.traits
	}
	t.dated = all&noYear == 0
	if err := c.orderDates(all, first); err != nil {
		return err
	}
	if all&noYear != 0 {
		t.supplyYears()
	}
	if err := c.checkDates(all); err != nil {
		return err
	}
	c.placeClocks()
	for _, k := range t.ticks.all() {
		k.nanos -= int64(k.offset) * int64(time.Minute)
	}
	return nil
}

func (c *collector) orderDates(all trait, first map[trait]int) error {
	t, order := &c.timeline, c.opts.DateOrder
	switch {
	case order == "dmy" && all&monthFirst != 0:
		return lineError(first[monthFirst], "the date has its month first, against --date-order dmy")
	case order == "mdy" && all&dayFirst != 0:
		return lineError(first[dayFirst], "the date has its day first, against --date-order mdy")
	case all&dayFirst != 0 && all&monthFirst != 0:
		return lineError(first[dayFirst], "the date has its day first, but that on line %d has its month first: write them one way", first[monthFirst])
	case all&eitherOrder == 0 || order != "":
	case all&dayFirst != 0:
		order = "dmy"
		c.notes.add("dates were read day first, as line %d requires", first[dayFirst])
	case all&monthFirst != 0:
		c.notes.add("dates were read month first, as line %d requires", first[monthFirst])
	case all&dotted != 0:
		order = "dmy"
		c.notes.add("dates with dots were read day first; --date-order overrides that")
	default:
		var ok bool
		if order, ok = c.inferDateOrder(); !ok {
			return lineError(first[eitherOrder], "the dates can be read day first or month first: pass --date-order dmy or --date-order mdy")
		}
	}
	if order == "dmy" {
		for _, k := range t.ticks.all() {
			k.nanos = k.dayFirstNanos()
		}
	}
	return nil
}

func (s stamp) dayFirstNanos() int64 {
	if !s.has(eitherOrder) {
		return s.nanos
	}
	year, month, dayOfMonth := time.Unix(0, s.nanos).UTC().Date()
	return time.Date(year, time.Month(dayOfMonth), int(month), 0, 0, 0, 0, time.UTC).UnixNano() + s.nanos%int64(day)
}

// inferDateOrder settles the order only where it cannot matter, or where the
// wrong one would put a month between two samples a few hours apart.
func (c *collector) inferDateOrder() (string, bool) {
	var previous *tick
	var gapMDY, gapDMY time.Duration // the longest
	same, moved := true, false
	for _, k := range c.timeline.ticks.all() {
		if k.kind != dated && k.kind != dayOnly {
			continue
		}
		if previous != nil {
			mdy, dmy := time.Duration(k.nanos-previous.nanos), time.Duration(k.dayFirstNanos()-previous.dayFirstNanos())
			gapMDY, gapDMY, same = max(gapMDY, mdy.Abs()), max(gapDMY, dmy.Abs()), same && mdy == dmy
		}
		previous, moved = k, moved || k.dayFirstNanos() != k.nanos
	}
	const overnight = 20 * time.Hour
	switch {
	case !moved:
		return "mdy", true
	case same:
		c.timeline.dated = false
		c.notes.add("the date can be read day first or month first, which changes no rate, so it was left out; --date-order settles it")
		return "mdy", true
	case gapDMY < overnight:
		c.notes.add("dates were read day first, since the log then runs on over midnight; --date-order overrides that")
		return "dmy", true
	case gapMDY < overnight:
		c.notes.add("dates were read month first, since the log then runs on over midnight; --date-order overrides that")
		return "mdy", true
	}
	return "", false
}

// supplyYears places syslog's dates, which have none, each nearest the last.
func (t *timeline) supplyYears() {
	years := 1 // to a common year, unless the log proves a leap year
	for _, k := range t.ticks.all() {
		if _, month, d := time.Unix(0, k.nanos).UTC().Date(); k.has(noYear) && month == time.February && d == 29 {
			years = 0
		}
	}
	const halfYear = int64(183 * day)
	var previous int64
	for _, k := range t.ticks.all() {
		if !k.has(noYear) {
			continue
		}
		if step := k.nanos - previous; previous != 0 && step < -halfYear {
			years++
		} else if previous != 0 && step > halfYear {
			years--
		}
		previous = k.nanos
		k.nanos = time.Unix(0, k.nanos).UTC().AddDate(years, 0, 0).UnixNano()
	}
}

// checkDates refuses the dates that would give a false gap.
func (c *collector) checkDates(all trait) error {
	var previous *tick
	for _, k := range c.timeline.ticks.all() {
		if k.kind != dated && k.kind != dayOnly || !k.used {
			continue
		}
		if previous != nil {
			switch {
			case k.has(shortYear) && time.Duration(k.nanos-previous.nanos).Abs() > 300*day:
				return lineError(int(k.line), "the date is a year from the one before, so its two-digit year may come first: write years in full")
			case k.has(noYear) != previous.has(noYear):
				return lineError(int(k.line), "some dates have a year and some have none: write them one way")
			case (k.traits|previous.traits)&vagueZone != 0 && (k.offset-previous.offset > 60 || previous.offset-k.offset > 60):
				return lineError(int(k.line), "the time zone changes, and its letters do not say by how much: write zones as offsets, such as +08:00")
			}
		}
		previous = k
	}
	if all&vagueZone != 0 {
		c.timeline.dated = false
		c.notes.add("the time zone's letters do not identify it, which changes no rate, so the start date was left out")
	}
	return nil
}
