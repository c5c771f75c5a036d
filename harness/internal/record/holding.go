package record

// Holding is what an agent holds that its ticks miss, or count twice.
type Holding struct {
	Agent int `json:"agent"`
}
