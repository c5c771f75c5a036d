package bundle

import (
	"reflect"
	"slices"
	"strings"
)

// role says what a string of the record or the scenario is, and so how it is anonymized.
type role int

const (
	prose    role = iota // any text; the default, so that a new field cannot reveal a name
	fixed                // a word of gpusoak's or the driver's, which checks may compare; never changed
	identity             // what rows are joined by: equal ones must stay equal, and different ones different
	trigger              // an identity that may be one of the catalog's triggers
	command              // a command line, or a part of one such as a URL
	rerun                // gpusoak's own command line
	pattern              // a regular expression
	nodeName             // the node's name
	host                 // the name of another machine
	account              // a user, UID or USER:GROUP
	image                // a container image
	code                 // a path or a function of a stack, whose part after the last slash is kept
)

// roles has the roles of fields, by the name of their struct. A record's Agent, Phase and Action
// share an entry with a scenario's. The role of a map is that of its keys.
var roles = map[string]map[string]role{
	// The header.
	"Header": {
		"Gpusoak": fixed, "Runtime": fixed, "Vantages": fixed, "Checks": fixed, "Gauges": fixed,
		"Scenario": identity, "Library": identity, "Rerun": rerun, "Ignore": pattern,
	},
	"Setup": {"SimVersion": fixed, "SimFaults": fixed, "Module": fixed, "WorkDir": command, "DriverRoot": command},
	"Node":  {"Host": nodeName, "OS": fixed, "Cgroup": fixed, "Driver": fixed, "CUDA": fixed},
	"GPU":   {"UUID": identity, "Name": fixed},
	"Agent": {
		"Name": identity, "Command": command, "Scrape": command, "Pprof": command, "Match": pattern,
		"Service": identity, "Cgroup": identity,
	},
	"Budget":     {"PerEvent": trigger},
	"Acceptance": {"Check": fixed, "Metric": fixed, "Subject": identity},

	"DescribedAction": {"Trigger": trigger, "Does": command},

	// Rows.
	"Process":   {"Command": command},
	"Gauge":     {"Metric": fixed},
	"Count":     {"Trigger": trigger},
	"Tenant":    {"Command": command, "Parent": command},
	"Figures":   {"Line": identity},
	"GPUFigure": {"GPU": identity},
	"Share":     {"Name": identity},
	"Phase":     {"Stage": fixed, "Name": identity, "Action": trigger},
	"Worker":    {"State": fixed, "Exit": fixed, "Trial": fixed, "GPU": identity, "Container": identity},
	"Poll":      {"Vantage": fixed, "GPU": identity},
	"Call":      {"Error": fixed},
	"Observer":  {"Vantage": fixed},
	"Event":     {"Kind": fixed, "Metric": fixed, "Subject": identity},
	"Survey":    {"Vantage": fixed},
	"Site":      {"Way": fixed},
	"Frame":     {"Function": code, "File": code, "Module": code},
	"Heap":      {"Way": fixed},
	"Activity":  {"Calls": fixed, "FirstGPU": fixed, "Work": fixed},
	"SpeedUp":   {"Usual": fixed},

	"CallAnswer": {"Call": fixed, "GPU": identity, "Peer": identity, "Status": fixed},
	"CallValue":  {"Name": fixed, "Kind": fixed, "Text": fixed},
	"CallCost":   {"Call": fixed, "GPU": identity, "ChangedTo": fixed},
	"CallFault":  {"Call": fixed, "GPU": identity},

	// The scenario.
	"Scenario": {"Name": identity, "Checks": fixed, "Vantages": fixed, "Ignore": pattern},
	"Program": {
		"Command": command, "User": account, "Image": image, "Network": identity,
		"PIDNamespace": fixed, "CapAdd": fixed,
	},
	"Authorization": {"Type": fixed},
	"TLSConfig":     {"ServerName": host},
	"BasicAuth":     {"Username": account},
	"Accuracy":      {"Preset": fixed},
	"Figure": {
		"Unit": fixed, "Metric": fixed, "PIDLabel": fixed, "GPULabel": fixed, "Pattern": pattern, "Command": command,
	},
	"Action": {
		"Trigger": trigger, "Name": trigger, "Agent": identity, "Request": command, "Command": command, "Method": fixed,
	},
	"Churn": {"Exits": fixed, "Containers": fixed},
}

// rewriter returns new strings for those of one field. It must not alter the list that it is given.
type rewriter func(role, []string) []string

// rewrite passes every string in a value through a rewriter. Slices and maps are
// replaced by copies, so a shallow copy of the value that was made before keeps its own.
func rewrite[T any](value *T, with rewriter) { with.walk(reflect.ValueOf(value).Elem(), prose) }

func (w rewriter) walk(value reflect.Value, r role) {
	if r == fixed || !holdsText(value.Type()) || value.IsZero() {
		return
	}
	switch value.Kind() {
	case reflect.String:
		value.SetString(w.one(r, value.String()))
	case reflect.Pointer:
		w.walk(value.Elem(), r)
	case reflect.Struct:
		fieldRoles := roles[value.Type().Name()]
		for field, member := range value.Fields() {
			if field.IsExported() {
				w.walk(member, fieldRoles[field.Name])
			}
		}
	case reflect.Slice:
		w.walkSlice(value, r)
	case reflect.Map:
		w.walkMap(value, r)
	}
}

func (w rewriter) one(r role, text string) string { return w(r, []string{text})[0] }

func (w rewriter) walkSlice(list reflect.Value, r role) {
	// The arguments of a command are rewritten together: a flag says what the next one is.
	if texts, ok := reflect.TypeAssert[[]string](list); ok {
		list.Set(reflect.ValueOf(w(r, texts)))
		return
	}
	list.Set(reflect.AppendSlice(reflect.Zero(list.Type()), list))
	for i := range list.Len() {
		w.walk(list.Index(i), r)
	}
}

// walkMap goes through the keys in order, so that aliases get the same numbers each time.
func (w rewriter) walkMap(original reflect.Value, r role) {
	keys := original.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	isEnvironment := original.Type() == reflect.TypeFor[map[string]string]()

	rewritten := reflect.MakeMap(original.Type())
	for _, originalKey := range keys {
		key := settableCopy(originalKey)
		value := settableCopy(original.MapIndex(originalKey))
		if isEnvironment {
			name, text, _ := strings.Cut(w.one(command, key.String()+"="+value.String()), "=")
			key.SetString(name)
			value.SetString(text)
		} else {
			w.walk(key, r)
			w.walk(value, prose)
		}
		rewritten.SetMapIndex(key, value)
	}
	original.Set(rewritten)
}

func settableCopy(value reflect.Value) reflect.Value {
	copied := reflect.New(value.Type()).Elem()
	copied.Set(value)
	return copied
}

// holdsText saves walking the numbers that make up most of a record.
func holdsText(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice:
		return holdsText(t.Elem())
	case reflect.String, reflect.Struct, reflect.Map:
		return true
	}
	return false
}
