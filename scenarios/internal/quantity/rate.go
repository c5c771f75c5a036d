package quantity

import (
	"errors"
	"math"
	"math/big"
	"strings"
	"time"
)

// Rate reads a number of events a second. "max" is +Inf.
func Rate(text string) (float64, error) {
	perSecond, err := rate(normalize(text))
	if err != nil {
		return 0, parseError(text, "a rate", err, "20/s, 30/min or max")
	}
	return perSecond, nil
}

func rate(text string) (float64, error) {
	if text == "max" {
		return math.Inf(1), nil
	}
	count, period, found := cutPer(text)
	number, rest, err := cutNumber(count)
	if err != nil {
		return 0, err
	}
	isBareZero := rest == "" && number.Sign() == 0
	switch {
	case !found && (rest == "hz" || isBareZero):
		return toFloat(number)
	case !found || period == "":
		return 0, errors.New("it does not say per what time")
	case rest != "":
		return 0, errors.New("only a number may come before the slash")
	}
	return per(number, period, time.Second)
}

func cutPer(text string) (amount, period string, found bool) {
	amount, period, found = strings.Cut(text, "/")
	if !found {
		amount, period, found = strings.Cut(text, " per ")
	}
	return strings.TrimSpace(amount), strings.TrimSpace(period), found
}

// per converts an amount for each period, as in "day" or "5s", to one for each unit.
func per(amount *big.Rat, period string, unit time.Duration) (float64, error) {
	if !isDigit(period[0]) && period[0] != '.' {
		period = "1 " + period
	}
	length, err := duration(period)
	if err != nil {
		return 0, err
	}
	if length == 0 {
		return 0, errors.New("its period is zero")
	}
	return toFloat(new(big.Rat).Mul(amount, big.NewRat(int64(unit), int64(length))))
}

// FormatRate writes a rate that reads back exactly, for the shortest period that
// holds a whole event if it can.
func FormatRate(perSecond float64) string {
	if math.IsInf(perSecond, 1) {
		return "max"
	}
	for _, period := range []string{"s", "min", "h", "d", "w"} {
		unit, _ := timeUnit(period)
		count := formatQuotient(perSecond*unit.Seconds(), 1)
		if back, err := rate(count + "/" + period); err == nil && back == perSecond && count[0] != '0' {
			return count + "/" + period
		}
	}
	return formatExact(perSecond) + "/s"
}
