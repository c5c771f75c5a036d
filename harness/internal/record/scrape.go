package record

// Scrape is one request for an agent's metrics page.
type Scrape struct {
	Agent  int    `json:"agent"`
	Took   Millis `json:"took"`
	Series int    `json:"series"`         // Unknown if the page could not be had or read
	Heap   int64  `json:"heap,omitempty"` // bytes in use, by the agent's own gauges
	// Runtime is what the agent's language runtime holds from the system.
	Runtime int64  `json:"runtime,omitempty"`
	Error   string `json:"error,omitempty"` // why it did not answer
	// Garbled is set when the answer was not in Prometheus's text format.
	Garbled bool `json:"garbled,omitempty"`
	// Page is nil if the answer was not parsed, and in older records.
	Page *Page `json:"page,omitempty"`
}

// Page sums up a metrics page, and how it differs from the one that was parsed before it.
// Apart from the PIDs, it leaves out counters, and what the agent says of itself, such as its runtime's metrics.
type Page struct {
	Families Families `json:"families,omitzero"`
	// GPU counts those among them that have a GPU in their name or labels.
	GPU Families `json:"gpu,omitzero"`
	// Moved is set when a gauge changed, or a series went, or a process's series came. A value
	// that has only ever risen may be a counter or a time, and does not count. Nor do the other
	// families, once the page has had some about a GPU.
	Moved bool `json:"moved,omitempty"`

	// PIDs counts the processes that labels name, and PIDSeries their series.
	PIDs      int `json:"pids,omitempty"`
	PIDSeries int `json:"pid_series,omitempty"`
	// Came and Went are the PIDs that are new on the page, and those that have left it.
	Came []uint32 `json:"came,omitempty"`
	Went []uint32 `json:"went,omitempty"`
}

// Families counts metric families.
type Families struct {
	All int `json:"all,omitempty"`
	// Lasting ones have a series that belongs to no process, container or job, and so should stay.
	Lasting int `json:"lasting,omitempty"`
}
