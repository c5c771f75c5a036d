package catalog

import (
	"encoding/json"
	"strings"
)

// Budget is the growth in bytes that is tolerated. The zero value is no budget.
type Budget struct {
	// PerHour covers the timed triggers. Zero is no budget by time.
	PerHour float64
	// PerEvent has the budget for each event of a trigger that has one.
	PerEvent map[TriggerName]float64
}

// A budget is stored as an object with keys such as per_hour and per_process.
const (
	keyPrefix = "per_"
	hourKey   = keyPrefix + "hour"
)

// IsZero reports whether the budget sets no bound at all.
func (b Budget) IsZero() bool {
	return len(b.stored()) == 0
}

func (b Budget) stored() map[string]float64 {
	amounts := map[string]float64{}
	for trigger, amount := range b.PerEvent {
		if amount != 0 {
			amounts[keyPrefix+string(trigger)] = amount
		}
	}
	if b.PerHour != 0 {
		amounts[hourKey] = b.PerHour
	}
	return amounts
}

// MarshalJSON writes the budget as a run's header stores it.
func (b Budget) MarshalJSON() ([]byte, error) {
	return json.Marshal(b.stored())
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (b *Budget) UnmarshalJSON(text []byte) error {
	var amounts map[string]float64
	if err := json.Unmarshal(text, &amounts); err != nil {
		return err
	}
	*b = Budget{PerHour: amounts[hourKey]}
	for key, amount := range amounts {
		trigger, isBudget := strings.CutPrefix(key, keyPrefix)
		if !isBudget || key == hourKey {
			continue
		}
		if b.PerEvent == nil {
			b.PerEvent = map[TriggerName]float64{}
		}
		b.PerEvent[TriggerName(trigger)] = amount
	}
	return nil
}
