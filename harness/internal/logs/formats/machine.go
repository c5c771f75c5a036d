package formats

import (
	"strconv"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/table"
)

// lessCache heads the memory in use where an old tool counts the page cache in it.
const lessCache = "used less buffers and cache"

// describeMachineColumn knows the headers of free and sar, which measure a whole machine.
func describeMachineColumn(header string) column.Column {
	col := column.Named(header)
	switch col.Key {
	case "host":
		col.Role = column.Name
	case "boot":
		col.Role = column.ID
	case "total":
		col.Role = column.Limit
		col.Metric = catalog.Memory
	case "-/+ buffers/cache used":
		col.Measure(catalog.Memory, column.Resident)
	case lessCache:
		col.Measure(catalog.Memory, column.General)
	case "used", "kbmemused":
		col.Measure(catalog.Memory, column.Partial)
	}
	return col
}

// withoutCache subtracts the page cache, which grows until the machine is full and is no leak.
// Rounded figures such as 7.6G cannot be subtracted, and then the result is false.
func withoutCache(line table.Line, used string, caches ...string) (string, bool) {
	rest, err := strconv.ParseInt(used, 10, 64)
	for _, cache := range caches {
		size, cacheErr := strconv.ParseInt(cache, 10, 64)
		if err != nil || cacheErr != nil || size > rest {
			line.Notes.Add("this version of the tool counts the page cache as used, and that may look like a leak")
			return "", false
		}
		rest -= size
	}
	return strconv.FormatInt(rest, 10), true
}
