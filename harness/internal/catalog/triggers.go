package catalog

import "slices"

// TriggerName is a trigger as it is spelled in records and results. The set is
// open: a record may count events under any other name.
type TriggerName string

// The triggers that every run measures.
const (
	Time    TriggerName = "time"
	Load    TriggerName = "load"
	Process TriggerName = "process"
	Scrape  TriggerName = "scrape"
)

// Job is the trigger that each start of a phase's job counts as.
const Job TriggerName = "job"

// Poll is the trigger for a traced agent's rounds of NVML calls.
const Poll TriggerName = "poll"

// Trigger describes a kind of event that can drive a leak.
type Trigger struct {
	Name TriggerName
	// Event completes "6 KiB per ...".
	Event string
	// Label is one event in a table or on an axis, where room is short.
	Label string
	// Cause completes "growth with ...".
	Cause string
	// Timed is set when the events are seconds, so that a budget per hour covers them.
	Timed bool
	// Garbage is set when the events also raise the high-water mark of a
	// garbage-collected heap, so that more growth is needed to call it a leak.
	Garbage bool
}

// Triggers is in the order of a report.
var Triggers = []Trigger{
	{Name: Time, Event: "second", Label: "second", Cause: "time", Timed: true, Garbage: true},
	{Name: Load, Event: "busy second of the GPU", Label: "busy GPU second", Cause: "GPU load", Timed: true},
	{Name: Process, Event: "GPU process", Label: "GPU process", Cause: "GPU processes"},
	{Name: Scrape, Event: "scrape", Label: "scrape", Cause: "scrapes", Garbage: true},
}

// IsBuiltIn reports whether every run measures the trigger.
func (name TriggerName) IsBuiltIn() bool {
	return slices.ContainsFunc(Triggers, func(t Trigger) bool { return t.Name == name })
}

// Describe looks a trigger up. One that is not in the table is worded by its
// name, and is assumed to make garbage as a scrape does.
func (name TriggerName) Describe() Trigger {
	if at := slices.IndexFunc(Triggers, func(t Trigger) bool { return t.Name == name }); at >= 0 {
		return Triggers[at]
	}
	event := string(name)
	if name == Job {
		event = "run of the job"
	}
	return Trigger{Name: name, Event: event, Label: string(name), Cause: "each " + event, Garbage: true}
}
