package result

// Site is a place in a traced agent's code that allocates. Function, File and Line are those of the
// first frame that is the program's own. Without symbols, Function is a library's name and an offset.
type Site struct {
	Function string `json:"function"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	// Heap is where its blocks are: malloc, mmap, python or go.
	Heap string `json:"heap"`
	// Call is the NVML function inside which it allocates, if any.
	Call string `json:"call,omitempty"`

	// Verdict is Fail for a leak and Inconclusive for growth that may yet stop.
	// It is Pass for a cache, and for a leak within the budget.
	Verdict Verdict `json:"verdict"`
	Summary string  `json:"summary"`
	// Bytes is what it held at the end.
	Bytes float64 `json:"bytes"`
	// PerHour is its growth in an hour of the agent's. A cache has none.
	PerHour *Interval `json:"per_hour,omitempty"`
	Trigger *Trigger  `json:"trigger,omitempty"`
	// EarlyLive is the share of its early blocks that were still live at the end. Only malloc and mmap have it.
	EarlyLive *float64 `json:"early_live,omitempty"`

	// Stack has the innermost frame first.
	Stack []Frame `json:"stack"`
	// Values are its live bytes at Seconds, thinned for a chart.
	Seconds []float64 `json:"seconds"`
	Values  []float64 `json:"values"`
}

// Frame is one call of a stack.
type Frame struct {
	// Function is never empty: without symbols it is as libfoo.so+0x1a2b.
	Function string `json:"function"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	// Module is the path of the executable or library. A frame of Python has none.
	Module string `json:"module,omitempty"`
}

// Trace is what was seen inside an agent that was traced or sped up.
type Trace struct {
	// Ways are those in which its allocations were traced: native, python and go.
	Ways []string `json:"ways,omitempty"`
	// Polls are its rounds of NVML calls after the warm-up. Calls are over the whole run, the most frequent first.
	Polls int64       `json:"polls"`
	Calls []CallCount `json:"calls,omitempty"`
}

// Speed is how fast an agent ran when its timers were sped up.
type Speed struct {
	Asked int `json:"asked"`
	// Reached is 1 for an agent that did not speed up.
	Reached float64 `json:"reached"`
	// Hours are those of the agent's that the run stands for. Its rates and forecasts are in such hours.
	Hours float64 `json:"hours"`
	// Summary says all that in a sentence, with how it was measured.
	Summary string `json:"summary"`
}

// CallCount is how often an agent called an NVML function.
type CallCount struct {
	Name  string `json:"name"`
	Count int64  `json:"count"`
}
