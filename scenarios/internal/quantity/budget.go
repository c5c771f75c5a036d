package quantity

import (
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"time"
)

// Growth is bytes for each hour, process, scrape and event of an action. A zero field was not given.
type Growth struct {
	PerHour    float64
	PerProcess float64
	PerScrape  float64
	PerAction  Named
}

// Budget reads up to one growth rate of each kind, separated by commas.
func Budget(text string) (Growth, error) {
	growth, err := budget(normalize(text))
	if err != nil {
		const examples = "5MiB/d, 1KiB/process, 100B/scrape or 1KiB/request, with commas between several"
		return Growth{}, parseError(text, "a budget", err, examples)
	}
	return growth, nil
}

func budget(text string) (Growth, error) {
	var growth Growth
	if hasCommaInNumber(text) {
		return growth, errComma
	}
	for part := range strings.SplitSeq(text, ",") {
		part = strings.TrimSpace(part)
		if part == "" && text != "" {
			return growth, errors.New("it has a comma too many")
		}
		if err := growth.add(part); err != nil {
			return growth, err
		}
	}
	return growth, nil
}

func (g *Growth) add(text string) error {
	amount, period, _ := cutPer(text)
	number, unit, err := cutNumber(amount)
	if err != nil {
		return err
	}
	if number.Sign() == 0 {
		return errors.New("no run can rule out all growth, so it must be above zero")
	}
	factor, err := sizeUnit(unit)
	if err != nil {
		return err
	}
	bytes := times(number, factor)
	if IsEventName(period) {
		return g.addForAction(period, bytes)
	}

	field, kind := &g.PerHour, "time"
	var value float64
	switch period {
	case "":
		return errors.New("it does not say per what")
	case "process", "processes", "proc":
		field, kind = &g.PerProcess, "process"
		value, err = toFloat(bytes)
	case "scrape", "scrapes":
		field, kind = &g.PerScrape, "scrape"
		value, err = toFloat(bytes)
	default:
		value, err = per(bytes, period, time.Hour)
	}
	if err != nil {
		return err
	}
	if *field != 0 {
		return fmt.Errorf("it has two budgets by %s", kind)
	}
	*field = value
	return nil
}

func (g *Growth) addForAction(name string, bytes *big.Rat) (err error) {
	const most = 100 // more than a scenario may have actions
	amounts := g.PerAction.Amounts()
	switch {
	case amounts[name] != 0:
		return fmt.Errorf("it has two budgets by %s", name)
	case len(amounts) == most:
		return fmt.Errorf("it names over %d actions", most)
	}
	amounts[name], err = toFloat(bytes)
	g.PerAction = NamedOf(amounts)
	return err
}

// FormatBudget writes the shortest spelling that reads back exactly.
func FormatBudget(growth Growth) string {
	var parts []string
	add := func(bytes float64, periods ...string) {
		if bytes != 0 {
			parts = append(parts, shortestGrowth(bytes, periods...))
		}
	}
	add(growth.PerHour, "h", "d", "w", "s", "min")
	add(growth.PerProcess, "process")
	add(growth.PerScrape, "scrape")
	perAction := growth.PerAction.Amounts()
	for _, name := range slices.Sorted(maps.Keys(perAction)) {
		add(perAction[name], name)
	}
	return strings.Join(parts, ", ")
}

// shortestGrowth tries each unit and period for some bytes, which are for each of the first period.
func shortestGrowth(bytes float64, periods ...string) string {
	best := formatExact(bytes) + "B/" + periods[0]
	growth, _ := budget(normalize(best))
	for _, period := range periods {
		amount := bytes
		if length, err := timeUnit(period); err == nil {
			amount *= length.Hours()
		}
		for _, unit := range writtenSizeUnits() {
			text := formatQuotient(amount, float64(unit.bytes)) + unit.name + "/" + period
			if len(text) >= len(best) {
				continue
			}
			if back, err := budget(normalize(text)); err == nil && back == growth {
				best = text
			}
		}
	}
	return best
}
