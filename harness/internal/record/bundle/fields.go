package bundle

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// role says what a string of the record or the scenario is.
type role int

const (
	prose    role = iota // any text. A field that is not in roles is this, so a new one cannot give a name away
	fixed                // a word of gpusoak's or the driver's, which checks may compare
	identity             // what rows are joined by: equal ones must stay equal, and others apart
	command              // a command line, or a part of one such as a URL
	rerun                // gpusoak's own command line
	pattern              // a regular expression
	machine              // the node's name
	account              // a user, UID or USER:GROUP
	image                // a container image
)

type fieldName struct{ owner, field string }

// roles goes by the names of types, so a record's Agent and a scenario's share entries.
var roles = map[fieldName]role{
	{"Header", "Gpusoak"}: fixed, {"Header", "Runtime"}: fixed, {"Header", "Vantages"}: fixed, {"Header", "Checks"}: fixed,
	{"Header", "Scenario"}: identity, {"Header", "Rerun"}: rerun, {"Header", "Ignore"}: pattern,
	{"Setup", "SimVersion"}: fixed, {"Setup", "SimFaults"}: fixed, {"Setup", "Module"}: fixed, {"Setup", "WorkDir"}: command, {"Setup", "DriverRoot"}: command,
	{"Node", "Host"}: machine, {"Node", "OS"}: fixed, {"Node", "Cgroup"}: fixed, {"Node", "Driver"}: fixed, {"Node", "CUDA"}: fixed,
	{"GPU", "UUID"}: identity, {"GPU", "Name"}: fixed,
	{"Agent", "Name"}: identity, {"Agent", "Command"}: command, {"Agent", "Scrape"}: command, {"Agent", "Pprof"}: command, {"Agent", "Match"}: pattern,
	{"Acceptance", "Check"}: fixed, {"Acceptance", "Metric"}: fixed, {"Acceptance", "Subject"}: identity,

	{"Process", "Command"}: command, {"Tenant", "Command"}: command, {"Tenant", "Parent"}: command,
	{"Share", "Name"}: identity, {"Phase", "Stage"}: fixed, {"Phase", "Name"}: identity,
	{"Worker", "State"}: fixed, {"Worker", "Exit"}: fixed, {"Worker", "GPU"}: identity, {"Worker", "Container"}: identity,
	{"Poll", "Vantage"}: fixed, {"Poll", "GPU"}: identity, {"Call", "Error"}: fixed, {"Observer", "Vantage"}: fixed,
	{"Event", "Kind"}: fixed, {"Event", "Subject"}: identity,

	{"Scenario", "Name"}: identity, {"Scenario", "Checks"}: fixed, {"Scenario", "Vantages"}: fixed, {"Scenario", "Ignore"}: pattern,
	{"Program", "Command"}: command, {"Program", "User"}: account, {"Program", "Image"}: image,
	{"Program", "Network"}: identity, {"Program", "PIDNamespace"}: fixed, {"Program", "CapAdd"}: fixed,
	{"Accuracy", "Preset"}: fixed, {"Figure", "Unit"}: fixed, {"Figure", "Metric"}: fixed, {"Figure", "PIDLabel"}: fixed,
	{"Figure", "Pattern"}: pattern, {"Figure", "Command"}: command, {"Churn", "Exits"}: fixed, {"Churn", "Containers"}: fixed,
}

// change gives new strings for those of one field. It must not alter the old.
type change func(role, []string) []string

// rewrite changes every string in a value. What the value's slices and maps
// hold is replaced in copies of them, so a shallow copy made before stays as it was.
func rewrite[T any](value *T, with change) { with.walk(reflect.ValueOf(value).Elem(), prose) }

func (c change) walk(v reflect.Value, r role) {
	switch kind := v.Kind(); {
	case r == fixed, !holdsText(v.Type()), v.IsZero():
	case kind == reflect.String:
		v.SetString(c(r, []string{v.String()})[0])
	case kind == reflect.Pointer:
		c.walk(v.Elem(), r)
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				c.walk(value, roles[fieldName{v.Type().Name(), field.Name}])
			}
		}
	case v.Type() == reflect.TypeFor[[]string]():
		v.Set(reflect.ValueOf(c(r, v.Interface().([]string))))
	case v.Type() == reflect.TypeFor[map[string]string]():
		env := map[string]string{}
		for name, value := range v.Interface().(map[string]string) {
			name, value, _ = strings.Cut(c(command, []string{name + "=" + value})[0], "=")
			env[name] = value
		}
		v.Set(reflect.ValueOf(env))
	case kind == reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
		for i := range v.Len() {
			c.walk(v.Index(i), r)
		}
	}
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

// learnField is the change that only takes note.
func (d *disguise) learnField(r role, texts []string) []string {
	if r == command || r == rerun {
		d.learnArguments(texts)
	}
	for _, text := range texts {
		switch registry, _, nested := strings.Cut(text, "/"); {
		case r == account:
			for part := range strings.SplitSeq(text, ":") {
				d.addUser(part)
			}
		case r == image && nested && strings.Contains(registry, "."):
			d.addHost(registry)
		default:
			d.learnText(text, r == command || r == rerun)
		}
	}
	return texts
}

// field is the change that disguises.
func (d *disguise) field(r role, texts []string) []string {
	if r == command || r == rerun {
		texts = d.maskArguments(texts)
	}
	changed := slices.Clone(texts)
	for i, text := range texts {
		switch {
		case r == identity:
			changed[i] = d.name(text)
		case r == pattern:
			changed[i] = d.pattern(text)
		case r == machine && d.node != nil:
			changed[i] = d.node.use()
		case r != rerun || !ownWord(texts, i):
			changed[i] = d.remembered(text)
		}
	}
	return changed
}

// ownWord reports whether an argument of gpusoak is one of a fixed few, which
// must work again even where a user is called docker or nvidia.
func ownWord(args []string, i int) bool {
	if slices.Contains(args[:i], "--") {
		return false
	}
	choices := []string{"--driver", "--runtime", "--format", "--fault", "--inconclusive", "--accuracy"}
	flag, _, joined := strings.Cut(args[i], "=")
	return i < 2 || ownName(args[i]) || !joined && strings.HasPrefix(flag, "--") || slices.Contains(choices, flag) || slices.Contains(choices, args[i-1])
}

// pattern keeps a regular expression one that compiles.
func (d *disguise) pattern(text string) string {
	changed := d.text(text)
	if changed != text {
		changed = strings.ReplaceAll(changed, "***", `\*\*\*`)
	}
	if _, err := regexp.Compile(changed); err != nil {
		return regexp.QuoteMeta(changed)
	}
	return changed
}
