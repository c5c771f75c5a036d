package logs

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Validate reports the first option with an illegal value, and the legal ones.
func (o Options) Validate() error {
	_, knownUnit := parseUnit(o.Unit)
	_, knownTimeUnit := timeUnits[strings.ToLower(o.TimeUnit)]
	for _, c := range []struct {
		flag, value, legal string
		ok                 bool
	}{
		{"--input-format", o.Format, strings.Join(Formats(), ", "), slices.Contains(Formats(), o.Format)},
		{"--unit", o.Unit, "B, KiB, MiB, GiB, TiB, kB, MB, GB, TB", knownUnit},
		{"--time-unit", o.TimeUnit, "ns, us, ms, s, min, h, d", knownTimeUnit},
		{"--date-order", o.DateOrder, "dmy, mdy", o.DateOrder == "dmy" || o.DateOrder == "mdy"},
		{"--decimal", o.Decimal, "point, comma", o.Decimal == "point" || o.Decimal == "comma"},
	} {
		if c.value != "" && !c.ok {
			return fmt.Errorf("%s %q is not known: use one of %s", c.flag, c.value, c.legal)
		}
	}
	if o.Interval < 0 {
		return fmt.Errorf("--interval %s is negative: give the time between samples, such as 15s", o.Interval)
	}
	for _, c := range o.choices() {
		if n, err := strconv.Atoi(c.column); strings.TrimSpace(c.column) == "" || err == nil && n < 1 {
			return fmt.Errorf("%s %q is not a column: give a header name or a number from 1", c.flag, c.column)
		}
	}
	return nil
}

// A choice is a column that the user gave a role.
type choice struct {
	flag, column string
	role         role
}

func (o Options) choices() []choice {
	var all []choice
	if o.TimeColumn != "" {
		all = append(all, choice{"--time-column", o.TimeColumn, roleTime})
	}
	if o.NameColumn != "" {
		all = append(all, choice{"--name-column", o.NameColumn, roleName})
	}
	for _, name := range o.ValueColumns {
		all = append(all, choice{"--column", name, roleValue})
	}
	return all
}

// find returns the index of the chosen column, or -1. A header that is itself
// a number wins over the position.
func (c choice) find(columns []column) int {
	want := strings.TrimSpace(c.column)
	if i := slices.IndexFunc(columns, func(col column) bool { return strings.EqualFold(col.header, want) }); i >= 0 {
		return i
	}
	if n, err := strconv.Atoi(want); err == nil && n <= len(columns) {
		return n - 1
	}
	return slices.IndexFunc(columns, func(col column) bool {
		bare, _, _ := strings.Cut(strings.ReplaceAll(col.header, "[", "("), "(")
		return strings.EqualFold(strings.TrimSpace(bare), want)
	})
}
