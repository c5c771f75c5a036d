package scenarios

import (
	"maps"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/scenarios/internal/wording"
	"github.com/gpusoak/gpusoak/scenarios/internal/yamlstruct"
)

const alphanumerics = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

// madeOf reports whether text has only letters, digits and the given punctuation.
func madeOf(text, punctuation string) bool {
	return strings.Trim(text, alphanumerics+punctuation) == ""
}

func (p *Program) launched() bool { return len(p.Command) > 0 || p.Image != "" }

// usedKey is a key, and whether it has a value.
type usedKey struct {
	name string
	used bool
}

// used returns the names of the keys that have a value.
func used(keys ...usedKey) []string {
	var names []string
	for _, key := range keys {
		if key.used {
			names = append(names, key.name)
		}
	}
	return names
}

func (v validator) agent(at yamlstruct.Path, a *Agent) {
	hasPID := a.PID != 0 || v.written(at.Key("pid"))
	v.launchOrAttach(at, a, hasPID)
	v.program(at, &a.Program)
	if hasPID {
		v.inRange(at.Key("pid"), "Agent.pid", a.PID)
	}
	if a.Match != "" {
		v.pattern(at.Key("match"), a.Match)
	}
	v.pod(at, a)
	v.service(at, a)
	v.url(at.Key("scrape"), a.Scrape, "http://127.0.0.1:9400/metrics")
	v.scrapeConfig(at, a)
	v.url(at.Key("pprof"), a.Pprof, "http://127.0.0.1:6060/debug/pprof")
	v.budget(at.Key("budget"), a.Budget)
	if a.Limit < 0 {
		v.fail(at.Key("limit"), "%s is negative", formatSize(a.Limit))
	}
	v.accuracy(at, a)
	if a.Speed != 0 || v.written(at.Key("speed")) {
		v.inRange(at.Key("speed"), "Agent.speed", a.Speed)
	}
	if a.FastWallClock && a.Speed <= 1 {
		v.fail(at.Key("fast_wall_clock"), "only an agent that is sped up has this; add a speed over 1, or remove it")
	}
}

// launchOrAttach checks that an agent is identified in exactly one way.
func (v validator) launchOrAttach(at yamlstruct.Path, a *Agent, hasPID bool) {
	const ways = "give command, image or both to launch it, " +
		"or pid, match, service, cgroup, container or pod to attach to it; match can narrow the last four"
	inContainer := a.Container != "" || a.Pod != ""
	searched := a.Match != "" || inContainer || a.inCgroup()
	attached := hasPID || searched
	switch {
	case !a.launched() && !attached:
		v.fail(at, "nothing says which program the agent is; %s", ways)
	case a.launched() && attached, hasPID && searched, a.inCgroup() && inContainer, a.Service != "" && a.Cgroup != "":
		given := used(
			usedKey{"command", len(a.Command) > 0},
			usedKey{"image", a.Image != ""},
			usedKey{"pid", hasPID},
			usedKey{"match", a.Match != ""},
			usedKey{"service", a.Service != ""},
			usedKey{"cgroup", a.Cgroup != ""},
			usedKey{"container", a.Container != ""},
			usedKey{"pod", a.Pod != ""},
		)
		v.fail(at, "%s cannot be combined; %s", wording.And(given), ways)
	case attached:
		launchKeys := used(
			usedKey{"env", len(a.Env) > 0},
			usedKey{"tty", a.TTY},
			usedKey{"user", a.User != ""},
			usedKey{"stop_signal", a.StopSignal != 0},
			usedKey{"trace", a.Trace},
			usedKey{"speed", a.Speed != 0},
		)
		for _, key := range launchKeys {
			v.fail(at.Key(key), "an agent that is already running cannot be given this; "+
				"remove it, or launch the agent with command or image")
		}
	}
}

// pod checks only a selector's characters, and that it would not match every pod. Kubernetes checks its grammar.
func (v validator) pod(at yamlstruct.Path, a *Agent) {
	isSelector := madeOf(a.Pod, "_.-/=!,() ") && strings.ContainsAny(a.Pod, alphanumerics)
	if a.Pod != "" && !isSelector {
		v.fail(at.Key("pod"), "%s is not a label selector; write it like app=dcgm-exporter", wording.Quote(a.Pod))
	}
	switch {
	case a.Namespace != "" && a.Pod == "":
		v.fail(at.Key("namespace"), "only an agent that is named by its pod has this; add pod, or remove it")
	case strings.Trim(a.Namespace, "abcdefghijklmnopqrstuvwxyz0123456789-") != "":
		v.fail(at.Key("namespace"), "%s is not a namespace; write it like gpu-operator", wording.Quote(a.Namespace))
	}
}

func (v validator) program(at yamlstruct.Path, p *Program) {
	v.command(at.Key("command"), p.Command)
	v.env(at.Key("env"), p.Env)
	v.signal(at.Key("stop_signal"), p.StopSignal)
	if p.User != "" && !isUser(p.User) {
		v.fail(at.Key("user"), "%s is not a user; write a name, a UID or UID:GID", wording.Quote(p.User))
	}
	if p.Image != "" || v.written(at.Key("image")) {
		v.image(at, p)
		return
	}
	containerKeys := used(
		usedKey{"mounts", len(p.Mounts) > 0},
		usedKey{"cap_add", len(p.CapAdd) > 0},
		usedKey{"network", p.Network != ""},
		usedKey{"pid_namespace", p.PIDNamespace != ""},
	)
	for _, key := range containerKeys {
		v.fail(at.Key(key), "only a container that gpusoak starts has this; add image, or remove it")
	}
}

func isUser(text string) bool {
	parts := strings.Split(text, ":")
	return len(parts) <= 2 && !slices.Contains(parts, "") && !strings.ContainsAny(text, " \t\n\x00")
}

func isMount(text string) bool {
	paths := strings.Split(strings.TrimSuffix(text, ":ro"), ":")
	return len(paths) == 2 && path.IsAbs(paths[0]) && path.IsAbs(paths[1])
}

func (v validator) image(at yamlstruct.Path, p *Program) {
	if p.Image == "" || !madeOf(p.Image, "_.-/:@[]") {
		v.fail(at.Key("image"), "%s is not an image reference; write it like nvidia/dcgm-exporter:latest",
			wording.Quote(p.Image))
	}
	for i, mount := range p.Mounts {
		if !isMount(mount) {
			v.fail(at.Key("mounts").Item(i), "%s is not a mount; "+
				"write /HOST/PATH:/CONTAINER/PATH, with :ro after it for read-only", wording.Quote(mount))
		}
	}
	for i, capability := range p.CapAdd {
		if capability == "" || !madeOf(capability, "_") {
			v.fail(at.Key("cap_add").Item(i), "%s is not a capability; write it like SYS_ADMIN",
				wording.Quote(capability))
		}
	}
	if !madeOf(p.Network, "_.-:") || strings.HasSuffix(p.Network, ".") {
		v.fail(at.Key("network"), "%s is not a network; use host, none or a Docker network's name",
			wording.Quote(p.Network))
	}
	for _, mode := range []string{"host", "none"} {
		if p.Network != mode && strings.EqualFold(p.Network, mode) {
			v.fail(at.Key("network"), "Docker would look for a network named %s; write %s",
				wording.Quote(p.Network), mode)
		}
	}
	v.optional(at.Key("pid_namespace"), "Program.pid_namespace", p.PIDNamespace)
}

func (v validator) command(at yamlstruct.Path, words []string) {
	for i, word := range words {
		if i == 0 && word == "" {
			v.fail(at.Item(i), "the program's name is empty; write the command like [python, train.py]")
		}
		if strings.Contains(word, "\x00") {
			v.fail(at.Item(i), "%s has a NUL character, which no command line can carry", wording.Quote(word))
		}
	}
}

func (v validator) env(at yamlstruct.Path, env map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			v.fail(at.Key(name), "%s cannot name a variable; write NAME: value", wording.Quote(name))
		}
		if strings.Contains(env[name], "\x00") {
			v.fail(at.Key(name), "the value has a NUL character, which no environment can carry")
		}
	}
}

const escapeAdvice = "in a password write / as %2F, ? as %3F, # as %23 and % as %25, and after the host write @ as %40"

func (v validator) url(at yamlstruct.Path, text, example string) {
	if text == "" {
		return
	}
	parsed, err := url.Parse(text)
	shown := wording.Quote(wording.Address(text))
	if err != nil && strings.Contains(text, "@") {
		v.fail(at, "%s is not an http or https URL; %s", shown, escapeAdvice)
		return
	}
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" {
		v.fail(at, "%s is not an http or https URL; write it like %s", shown, example)
		return
	}
	port, err := strconv.ParseUint(parsed.Port(), 10, 16)
	switch {
	case parsed.Port() == "" || err == nil && port > 0:
	case parsed.User == nil && strings.Contains(text, "@"):
		// What was read as the port is the start of a password.
		v.fail(at, "%s is not an http or https URL; %s", shown, escapeAdvice)
	default:
		v.fail(at, "the port %s is out of range; use 1 to 65535", wording.Quote(parsed.Port()))
	}
}
