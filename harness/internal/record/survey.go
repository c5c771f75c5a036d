package record

import "slices"

// SurveyedVantages picks those of a run's vantages from which every call is made: the host, and one container.
func SurveyedVantages(vantages []string) []string {
	for _, container := range []string{Inside, Neighbour} {
		if slices.Contains(vantages, container) {
			return []string{Host, container}
		}
	}
	return []string{Host}
}

// Survey is a step in calling every read-only NVML function from one vantage. It has one of the pointers.
type Survey struct {
	Vantage string       `json:"vantage"`
	Start   *SurveyStart `json:"start,omitempty"`
	Answer  *CallAnswer  `json:"answer,omitempty"`
	Cost    *CallCost    `json:"cost,omitempty"`
	Fault   *CallFault   `json:"fault,omitempty"`
	End     *SurveyEnd   `json:"end,omitempty"`
}

// SurveyStart comes before the first call.
type SurveyStart struct {
	// Root is set when gpusoak ran as root. Some calls answer no other user.
	Root bool `json:"root,omitempty"`
}

// SurveyEnd comes after the last call.
type SurveyEnd struct {
	// Cut says why some calls were not made or not measured. It is empty if all were.
	Cut string `json:"cut,omitempty"`
}

// CallStatus is what a function returned, by its name in nvml.h less NVML_ and ERROR_.
type CallStatus string

// The statuses that have a meaning of their own.
const (
	StatusSuccess      CallStatus = "SUCCESS"
	StatusNotSupported CallStatus = "NOT_SUPPORTED"
	StatusNoPermission CallStatus = "NO_PERMISSION"
	StatusNotFound     CallStatus = "NOT_FOUND"
	StatusTooSmall     CallStatus = "INSUFFICIENT_SIZE"
	StatusGPULost      CallStatus = "GPU_IS_LOST"
	// StatusNoSymbol is also given to a function that the library lacks.
	StatusNoSymbol CallStatus = "FUNCTION_NOT_FOUND"
)

// CallAnswer is the outcome of the first call of a function, on one GPU.
type CallAnswer struct {
	// Call is the function's name, with the argument that varies in brackets, if there is one.
	Call   string     `json:"call"`
	GPU    string     `json:"gpu,omitempty"` // empty for a function that takes no device
	Status CallStatus `json:"status"`
	Micros float64    `json:"us"`
	// Peer is the second GPU of a function that takes two.
	Peer string `json:"peer,omitempty"`
	// Lookup is set for a function that looks for processes or samples, of which there may be none.
	Lookup bool `json:"lookup,omitempty"`
	// Values are its outputs, if it succeeded.
	Values []CallValue `json:"values,omitempty"`
	// Fields are the IDs that a call for field values answered.
	Fields []int `json:"fields,omitempty"`
}

// ValueKind is the type of an output.
type ValueKind string

// The kinds of output.
const (
	NumberValue ValueKind = ""
	SwitchValue ValueKind = "switch" // 0 is off and 1 is on
	TextValue   ValueKind = "text"
	// UnavailableValue is a number with every bit set, which is how NVML says that it has none.
	UnavailableValue ValueKind = "unavailable"
)

// CallValue is one output of a call.
type CallValue struct {
	Name   string    `json:"name"`
	Kind   ValueKind `json:"kind,omitempty"`
	Number float64   `json:"n,omitempty"`
	// Text that identifies the machine, such as a serial number, has x for each letter and digit.
	Text string `json:"text,omitempty"`
}

// CallCost is what calling a function again and again took, on one GPU. A later one is a longer look.
type CallCost struct {
	Call   string  `json:"call"`
	GPU    string  `json:"gpu,omitempty"`
	Calls  int     `json:"calls"`
	Micros float64 `json:"us"` // the median
	// Rounds are the last few. Each has twice the calls of the one before.
	Rounds []CallRound `json:"rounds"`
	// HeapUnknown is set when malloc is not the C library's, so that its use could not be read.
	HeapUnknown bool `json:"heap_unknown,omitempty"`
	// Changed counts the calls whose status was not that of the first, and ChangedTo is the latest such.
	Changed   int        `json:"changed,omitempty"`
	ChangedTo CallStatus `json:"changed_to,omitempty"`
	// Values are the outputs of the last call, if all had the status of success.
	Values []CallValue `json:"values,omitempty"`
}

// CallRound is what the process gained over a number of calls.
type CallRound struct {
	Calls       int   `json:"calls"`
	Heap        int64 `json:"heap,omitempty"` // bytes from malloc
	Descriptors int   `json:"fds,omitempty"`
}

// CallFault is a call that did not return.
type CallFault struct {
	Call string `json:"call"`
	GPU  string `json:"gpu,omitempty"`
	// Hung is set if it was given up on. Otherwise the process died in it.
	Hung bool   `json:"hung,omitempty"`
	Text string `json:"text"`
}
