package scenarios

import (
	"cmp"
	"maps"

	"github.com/gpusoak/gpusoak/scenarios/internal/quantity"
)

// Budget is the growth in bytes that is tolerated. A zero field is no budget of that kind.
// Budgets for actions come from [ParseBudget].
type Budget struct {
	PerHour    float64
	PerProcess float64
	PerScrape  float64

	// perAction is text and not a map, so that budgets can be compared with ==.
	perAction quantity.Named
}

// ParseBudget reads a budget such as 5MiB/d, 0.5 MiB per hour, 1KiB/process, 100B/scrape or, with
// an action's name, 1KiB/request; or several of different kinds with commas between them.
func ParseBudget(text string) (Budget, error) {
	growth, err := quantity.Budget(text)
	return Budget{growth.PerHour, growth.PerProcess, growth.PerScrape, growth.PerAction}, err
}

// PerAction gives the budget for each event of an action, a job or a log's running total, by its name.
func (b Budget) PerAction() map[string]float64 { return b.perAction.Amounts() }

// With returns both budgets together. Where they have the same kind, other's counts.
func (b Budget) With(other Budget) Budget {
	perAction := b.PerAction()
	maps.Copy(perAction, other.PerAction())
	return Budget{
		PerHour:    cmp.Or(other.PerHour, b.PerHour),
		PerProcess: cmp.Or(other.PerProcess, b.PerProcess),
		PerScrape:  cmp.Or(other.PerScrape, b.PerScrape),
		perAction:  quantity.NamedOf(perAction),
	}
}

func formatBudget(b Budget) string {
	return quantity.FormatBudget(quantity.Growth{
		PerHour:    b.PerHour,
		PerProcess: b.PerProcess,
		PerScrape:  b.PerScrape,
		PerAction:  b.perAction,
	})
}

// ByteHours is an amount of memory times the hours for which it is held.
type ByteHours float64

// ParseByteHours reads an amount such as 2GiB-h or 0.5 GiB-hours.
func ParseByteHours(text string) (ByteHours, error) {
	amount, err := quantity.ByteHours(text)
	return ByteHours(amount), err
}

func formatByteHours(amount ByteHours) string { return quantity.FormatByteHours(float64(amount)) }
