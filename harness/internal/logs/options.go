package logs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/logs/formats"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/pattern"
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

// Options override what would be recognised. The zero value overrides nothing.
type Options samples.Options

// Validate reports the first option with an illegal value, and the legal ones.
func (o Options) Validate() error {
	options := samples.Options(o)
	err := cmp.Or(
		checkOneOf("--input-format", o.Format, formats.Names()...),
		checkKnown("--unit", o.Unit, numbers.IsUnit(o.Unit), "B, KiB, MiB, GiB, TiB, kB, MB, GB, TB"),
		checkKnown("--time-unit", o.TimeUnit, options.TimeUnitLength() != 0, "ns, us, ms, s, min, h, d"),
		checkOneOf("--date-order", o.DateOrder, times.DayFirst, times.MonthFirst),
		checkOneOf("--decimal", o.Decimal, "point", "comma"),
	)
	if err != nil {
		return err
	}
	if err := o.checkPattern(); err != nil {
		return err
	}
	if o.Interval < 0 {
		return fmt.Errorf("--interval %s is negative: give the time between samples, such as 15s", o.Interval)
	}
	if len(o.Triggers) > samples.MaxTotals {
		return fmt.Errorf("--trigger is given %d times: the limit is %d", len(o.Triggers), samples.MaxTotals)
	}
	for _, choice := range options.Choices() {
		position, err := strconv.Atoi(choice.Column)
		if strings.TrimSpace(choice.Column) == "" || err == nil && position < 1 {
			return fmt.Errorf("%s %q is not a column: give a header name or a number from 1",
				choice.Flag, choice.Column)
		}
	}
	return nil
}

func (o Options) checkPattern() error {
	if o.Pattern == "" {
		return nil
	}
	if o.Format != "" || o.TimeColumn != "" || o.NameColumn != "" || len(o.ValueColumns) > 0 {
		return errors.New("--pattern says what to read: leave out --input-format, --column, --time-column and " +
			"--name-column")
	}
	_, err := pattern.Compile(o.Pattern, o.Triggers)
	return err
}

func checkOneOf(flag, value string, legal ...string) error {
	return checkKnown(flag, value, slices.Contains(legal, value), strings.Join(legal, ", "))
}

func checkKnown(flag, value string, known bool, legal string) error {
	if value == "" || known {
		return nil
	}
	return fmt.Errorf("%s %q is not known: use one of %s", flag, value, legal)
}
