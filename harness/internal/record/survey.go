package record

// Survey is a step in calling every read-only NVML function from one vantage.
type Survey struct {
	Vantage string `json:"vantage"`
}
