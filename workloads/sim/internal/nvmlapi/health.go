package nvmlapi

import "github.com/gpusoak/gpusoak/workloads/sim/internal/cstruct"

// noErrors is a count of ECC errors.
var noErrors = fixed(cstruct.U64(0))

// healthFunctions give the errors of a card that has had none.
var healthFunctions = table{
	"nvmlDeviceGetEccMode":           numbers(1, 1),
	"nvmlDeviceGetDefaultEccMode":    numbers(1),
	"nvmlDeviceGetTotalEccErrors":    eccCounter(noErrors),
	"nvmlDeviceGetDetailedEccErrors": eccCounter(fixed(cstruct.U64(0, 0, 0, 0))),
	// Of the locations, only DRAM and SRAM are counted.
	"nvmlDeviceGetMemoryErrorCounter": eccCounter(
		byKind(declined, declined, noErrors, declined, declined, declined, declined, noErrors),
	),
	"nvmlDeviceGetSramEccErrorStatus": versionedZeros(104),

	"nvmlDeviceGetRemappedRows":              numbers(0, 0, 0, 0),
	"nvmlDeviceGetRemappedRows_v2":           fixed(cstruct.U32(0, 0, 0, 0, 0, 0)),
	"nvmlDeviceGetRowRemapperHistogram":      fixed(cstruct.U32(3072, 0, 0, 0, 0)), // every bank has all its spares
	"nvmlDeviceGetRepairStatus":              versionedZeros(12),
	"nvmlDeviceGetUnrepairableMemoryFlag_v1": numbers(0),

	"nvmlDeviceGetSupportedEventTypes": fixed(cstruct.U64(supportedEvents)),
	"nvmlDeviceRegisterEvents":         registerEvents,
	"nvmlDeviceGetFieldValues":         fieldValues,
}

// eccCounter answers for corrected and uncorrected errors, since the driver was loaded and ever.
func eccCounter(respond answer) answer { return anyOf(2, anyOf(2, respond)) }
