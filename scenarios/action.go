package scenarios

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpusoak/gpusoak/scenarios/internal/quantity"
	"github.com/gpusoak/gpusoak/scenarios/internal/wording"
)

// Action is something that is done to an agent again and again. It has exactly
// one of Request, Signal, Keys, Resize and Command.
type Action struct {
	Name  string `yaml:"name"` // of the trigger that it counts as; phases may share one
	Rate  Rate   `yaml:"rate"`
	Agent string `yaml:"agent"` // the one that gets a signal, keys or a resize; empty is the only one

	Request string         `yaml:"request"` // a URL
	Signal  Signal         `yaml:"signal"`
	Keys    string         `yaml:"keys"`
	Resize  []TerminalSize `yaml:"resize"` // taken in turn; a single one alternates with the terminal's own
	Command []string       `yaml:"command"`

	// These are for a request.
	Method   string            `yaml:"method"`
	Headers  map[string]string `yaml:"headers"`
	Body     string            `yaml:"body"`
	BodyFile string            `yaml:"body_file"`

	// These are for a request or a command.
	Parallel int           `yaml:"parallel"` // the most that are under way at once
	Timeout  time.Duration `yaml:"timeout"`
}

// The names that actions get by default.
const (
	requestName = "request"
	signalName  = "signal"
	keysName    = "keys"
	resizeName  = "resize"
	commandName = "action"
)

const (
	// requestRate finds a leak of 2 KiB a request in a minute. Other actions cost an agent more, and get slowRate.
	requestRate Rate = 20
	slowRate    Rate = 5
	// actionTimeout leaves a server the time to load a large model.
	actionTimeout = time.Minute
)

// WithDefaults returns the action with the defaults that Parse gives it, for one that was built in code.
func (a Action) WithDefaults() Action {
	a.Name = cmp.Or(a.Name, a.defaultName())
	if a.Request != "" {
		a.Rate = cmp.Or(a.Rate, requestRate)
		a.Method = cmp.Or(strings.ToUpper(a.Method), a.defaultMethod())
	}
	a.Rate = cmp.Or(a.Rate, slowRate)
	if a.takesTime() {
		a.Parallel = cmp.Or(a.Parallel, 1)
		a.Timeout = cmp.Or(a.Timeout, actionTimeout)
	}
	return a
}

func (a Action) takesTime() bool { return a.Request != "" || len(a.Command) > 0 }

func (a Action) needsTerminal() bool { return a.Keys != "" || len(a.Resize) > 0 }

func (a Action) defaultName() string {
	switch {
	case a.Request != "":
		return requestName
	case a.Signal != 0:
		return signalName
	case a.Keys != "":
		return keysName
	case len(a.Resize) > 0:
		return resizeName
	}
	return commandName
}

func (a Action) defaultMethod() string {
	if a.Body != "" || a.BodyFile != "" {
		return "POST"
	}
	return "GET"
}

// doesTheSame reports whether two actions differ only in their names and their pace.
func (a Action) doesTheSame(other Action) bool {
	a.Name = other.Name
	a.Rate = other.Rate
	a.Parallel = other.Parallel
	a.Timeout = other.Timeout
	return reflect.DeepEqual(a, other)
}

// fillActionDefaults gives unnamed actions that do different things different names, so that each is costed apart.
func (s *Scenario) fillActionDefaults() {
	taken := takenNames{}
	var unnamed []*Action
	for _, phase := range s.Phases {
		if phase.Action == nil {
			continue
		}
		taken[phase.Action.Name] = true
		if phase.Action.Name == "" {
			unnamed = append(unnamed, phase.Action)
		}
		*phase.Action = phase.Action.WithDefaults()
	}
	for i, action := range unnamed {
		action.Name = ""
		for _, earlier := range unnamed[:i] {
			if action.doesTheSame(*earlier) {
				action.Name = earlier.Name
			}
		}
		if action.Name == "" {
			action.Name = taken.claim(action.defaultName())
		}
	}
}

// Signal is the number of a Linux signal. Zero is none.
type Signal int

// ParseSignal reads a signal such as HUP, SIGUSR1 or 15.
func ParseSignal(text string) (Signal, error) {
	name := "SIG" + strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(text)), "SIG")
	if number, err := quantity.Integer(text); err == nil {
		name = unix.SignalName(syscall.Signal(number))
	}
	signal := Signal(unix.SignalNum(name))
	if signal == 0 {
		return 0, fmt.Errorf("%s is not a signal; write it like HUP, USR1 or INT", wording.Quote(text))
	}
	return signal, nil
}

// String gives the name without its SIG.
func (s Signal) String() string { return strings.TrimPrefix(unix.SignalName(syscall.Signal(s)), "SIG") }

// TerminalSize is the size of a terminal, in characters.
type TerminalSize struct{ Columns, Rows int }

// largestTerminal is the most columns or rows that ncurses takes.
const largestTerminal = 1<<15 - 1

// ParseTerminalSize reads a size such as 80x24, columns first. "true" is one that most programs can draw in.
func ParseTerminalSize(text string) (TerminalSize, error) {
	if strings.EqualFold(text, "true") {
		return TerminalSize{Columns: 120, Rows: 40}, nil
	}
	columnsText, rowsText, _ := strings.Cut(strings.ToLower(text), "x")
	columns, columnsErr := quantity.Integer(columnsText)
	rows, rowsErr := quantity.Integer(rowsText)
	if columnsErr != nil || rowsErr != nil || min(columns, rows) < 1 || max(columns, rows) > largestTerminal {
		return TerminalSize{}, fmt.Errorf("%s is not a terminal's size; write it like 80x24", wording.Quote(text))
	}
	return TerminalSize{Columns: columns, Rows: rows}, nil
}

func (t TerminalSize) String() string { return fmt.Sprintf("%dx%d", t.Columns, t.Rows) }
