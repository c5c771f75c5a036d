package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/scenarios"
)

// Actions holds the flags that describe actions.
type Actions struct {
	requests, commands, keys []string
	signals                  []scenarios.Signal
	resize                   bool

	rate         scenarios.Rate
	parallel     int
	method, body string
	headers      []string
}

// Bind adds the flags.
func (f *Actions) Bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.requests, "request", nil, "an action: request `URL` again and again; may be repeated")
	Value(cmd, &f.signals, "signal", "SIGNAL", func(text string) ([]scenarios.Signal, error) {
		signal, err := scenarios.ParseSignal(text)
		return append(f.signals, signal), err
	}, "an action: send this signal, such as HUP, to the launched agent; may be repeated")
	flags.StringArrayVar(&f.commands, "action", nil,
		"an action: run this shell `COMMAND`, which must exit with 0; may be repeated")
	flags.StringArrayVar(&f.keys, "keys", nil,
		"an action: type `TEXT` on the agent's terminal, with \\r for Enter and \\e for Escape; may be repeated")
	flags.BoolVar(&f.resize, "resize", false, "an action: resize the agent's terminal")

	Value(cmd, &f.rate, "action-rate", "RATE", parsePositiveRate,
		"how often each action is done, as 5/s or max (default 20/s for a request, else 5/s)")
	flags.IntVar(&f.parallel, "action-parallel", 0, "have up to `N` requests or commands under way at once (default 1)")
	flags.StringVar(&f.method, "request-method", "", "the requests' `METHOD` (default GET, or POST with a body)")
	flags.StringArrayVar(&f.headers, "request-header", nil,
		"a `HEADER` of the requests, as 'NAME: VALUE'; may be repeated")
	flags.StringVar(&f.body, "request-body", "", "the requests' body, as `TEXT` or @FILE")
}

func parsePositiveRate(text string) (scenarios.Rate, error) {
	rate, err := scenarios.ParseRate(text)
	if err == nil && rate == 0 {
		err = errZero
	}
	return rate, err
}

// List gives the actions, with their defaults and with names that differ.
func (f *Actions) List() ([]scenarios.Action, error) {
	if err := f.validate(); err != nil {
		return nil, err
	}
	actions, err := f.unnamed()
	if err != nil {
		return nil, err
	}
	ofKind := map[string]int{}
	for i, action := range actions {
		action.Rate = f.rate
		action = action.WithDefaults()
		ofKind[action.Name]++
		if n := ofKind[action.Name]; n > 1 {
			action.Name += "-" + strconv.Itoa(n)
		}
		actions[i] = action
	}
	return actions, nil
}

func (f *Actions) validate() error {
	takeTime := len(f.requests) + len(f.commands)
	switch {
	case len(f.requests) == 0 && (f.method != "" || f.body != "" || len(f.headers) > 0):
		return errors.New("--request-method, --request-header and --request-body need --request")
	case takeTime == 0 && f.parallel != 0:
		return errors.New("--action-parallel needs --request or --action")
	case takeTime+len(f.signals)+len(f.keys) == 0 && !f.resize && f.rate != 0:
		return errors.New("--action-rate needs --request, --signal, --action, --keys or --resize")
	}
	for _, text := range slices.Concat(f.requests, f.commands, f.keys) {
		if text == "" {
			return errors.New("a flag that gives an action is empty")
		}
	}
	return nil
}

func (f *Actions) unnamed() (actions []scenarios.Action, err error) {
	for _, address := range f.requests {
		request, err := f.request(address)
		if err != nil {
			return nil, err
		}
		actions = append(actions, request)
	}
	for _, signal := range f.signals {
		actions = append(actions, scenarios.Action{Signal: signal})
	}
	for _, line := range f.commands {
		actions = append(actions, scenarios.Action{Command: []string{"sh", "-c", line}, Parallel: f.parallel})
	}
	escapes := strings.NewReplacer(`\\`, `\`, `\e`, "\x1b", `\r`, "\r", `\n`, "\n", `\t`, "\t")
	for _, text := range f.keys {
		actions = append(actions, scenarios.Action{Keys: escapes.Replace(text)})
	}
	if f.resize {
		size, _ := scenarios.ParseTerminalSize("true")
		actions = append(actions, scenarios.Action{Resize: []scenarios.TerminalSize{size}})
	}
	return actions, nil
}

func (f *Actions) request(address string) (scenarios.Action, error) {
	request := scenarios.Action{Request: address, Method: f.method, Body: f.body, Parallel: f.parallel}
	if file, isFile := strings.CutPrefix(f.body, "@"); isFile && file != "" {
		request.Body = ""
		request.BodyFile = file
	}
	if len(f.headers) > 0 {
		request.Headers = map[string]string{}
	}
	for _, header := range f.headers {
		// The header may hold a secret, and is not quoted.
		name, value, hasColon := strings.Cut(header, ":")
		if _, repeated := request.Headers[name]; !hasColon || repeated {
			return request, fmt.Errorf("give each --request-header once, as %q", "NAME: VALUE")
		}
		request.Headers[name] = strings.TrimSpace(value)
	}
	return request, nil
}
