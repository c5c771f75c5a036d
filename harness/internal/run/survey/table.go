package survey

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// tableJSON is made from nvml.h by make update; see generate_test.go.
//
//go:embed table.json
var tableJSON []byte

// table is all that the survey knows of NVML.
type table struct {
	Statuses  map[int32]record.CallStatus `json:"statuses"`
	Functions []function                  `json:"functions"`
}

// function is one way of calling a read-only function.
type function struct {
	// Name is the symbol, followed by the argument that varies, if there is one.
	Name   string     `json:"name"`
	Symbol string     `json:"symbol"`
	Args   []argument `json:"args,omitempty"`
	// Release is the function that undoes this one. It takes the first output, if there is any.
	Release string `json:"release,omitempty"`
	// Lookup is described at record.CallAnswer.
	Lookup bool `json:"lookup,omitempty"`
	// Private is set when its outputs identify the machine.
	Private bool `json:"private,omitempty"`
}

// argument is a number or, if it has a size, a pointer to a zeroed buffer.
type argument struct {
	Number uint64 `json:"number,omitempty"`
	// Given takes the place of Number.
	Given given `json:"given,omitempty"`

	Size    int      `json:"size,omitempty"`
	Inputs  []input  `json:"inputs,omitempty"`
	Outputs []output `json:"outputs,omitempty"`
	// Fields is set for the buffer of a call for field values.
	Fields *fieldArray `json:"fields,omitempty"`
}

// given names an input that is known only when the call is made.
type given string

const (
	givenDevice      given = "device"
	givenPeer        given = "peer" // another GPU, if there is one
	givenPID         given = "pid"
	givenUUID        given = "uuid"
	givenSerial      given = "serial"
	givenPCI         given = "pci" // the whole nvmlPciInfo_t
	givenBusID       given = "bus"
	givenMemoryClock given = "clock"
	givenRoom        given = "room" // a pointer to another zeroed buffer
)

// input is written into a buffer before each call: 32 bits of Number, or whatever is Given.
type input struct {
	At     int    `json:"at,omitempty"`
	Number uint32 `json:"number,omitempty"`
	Given  given  `json:"given,omitempty"`
}

// output is read from a buffer after the first call.
type output struct {
	Name   string           `json:"name"`
	At     int              `json:"at,omitempty"`
	Size   int              `json:"size"`
	Kind   record.ValueKind `json:"kind,omitempty"`
	Signed bool             `json:"signed,omitempty"`
}

// fieldArray lays out an array of nvmlFieldValue_t, each of which starts with its ID. The IDs count from 1.
type fieldArray struct {
	Count    int `json:"count"`
	Stride   int `json:"stride"`
	StatusAt int `json:"status_at"`
}

var loadTable = sync.OnceValue(func() (t table) {
	if err := json.Unmarshal(tableJSON, &t); err != nil {
		panic(err) // a spec reads the same bytes
	}
	return t
})

func statusOf(code int32) record.CallStatus {
	if name, known := loadTable().Statuses[code]; known {
		return name
	}
	return record.CallStatus(fmt.Sprintf("ERROR_%d", code))
}

// perGPU reports whether a function's answer is about one GPU.
func (f *function) perGPU() bool {
	aboutGPU := func(g given) bool { return g != "" && g != givenPID && g != givenRoom }
	for _, arg := range f.Args {
		if aboutGPU(arg.Given) {
			return true
		}
		for _, in := range arg.Inputs {
			if aboutGPU(in.Given) {
				return true
			}
		}
	}
	return false
}
