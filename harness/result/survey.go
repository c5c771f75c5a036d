package result

// Survey is how each of NVML's read-only functions answered.
type Survey struct {
	// Root is set when the calls were made as root. Some answer no other user.
	Root  bool   `json:"root,omitempty"`
	Calls []Call `json:"calls"`
}

// Call is one NVML function, from each vantage. A vantage from which it was not called is nil.
type Call struct {
	// Name has the argument that varies in brackets, if there is one.
	Name      string       `json:"name"`
	Host      *CallOutcome `json:"host,omitempty"`
	Container *CallOutcome `json:"container,omitempty"`
}

// CallOutcome is how a function answered from one vantage, and what it cost.
type CallOutcome struct {
	// Answer is ok, hang, crash, or the error's name in nvml.h, such as NOT_SUPPORTED. A function
	// that looks for processes or samples is ok when it finds none.
	Answer string `json:"answer"`
	// FailsOn has the indexes of the GPUs on which it is not ok, if there is one on which it is.
	FailsOn []int `json:"fails_on,omitempty"`
	// Lacks names the outputs that have no value, on any GPU.
	Lacks []string `json:"lacks,omitempty"`
	// Fields are the IDs that a call for field values answered on every GPU.
	Fields []int `json:"fields,omitempty"`
	// Value is the start of its outputs, on the first GPU.
	Value string `json:"value,omitempty"`

	// Unrepeated is set if there was no time to repeat it on some GPU.
	Unrepeated bool `json:"unrepeated,omitempty"`
	// Calls is over all GPUs, and the figures after it are those of the worst.
	Calls         int     `json:"calls,omitempty"`
	MedianSeconds float64 `json:"median_seconds,omitempty"`
	// These are what it kept for each call, in its last rounds. Only a finding says that it leaks.
	BytesPerCall       float64 `json:"bytes_per_call,omitempty"`
	DescriptorsPerCall float64 `json:"descriptors_per_call,omitempty"`
}

// CallOK is the answer of a call that works.
const CallOK = "ok"

// CallDifference is an NVML call that does worse on some nodes of a fleet than on others with the same GPUs.
type CallDifference struct {
	Call    string   `json:"call"`
	Summary string   `json:"summary"`
	Nodes   []string `json:"nodes"`
}
