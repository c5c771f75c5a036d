package logs

import (
	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
)

// TriggerName spells a word for events as the triggers of a log are named: "requests" is request.
func TriggerName(word string) catalog.TriggerName {
	return column.EventName(word)
}
