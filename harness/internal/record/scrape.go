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
}
