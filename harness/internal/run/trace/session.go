package trace

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/trace/ledger"
	"github.com/gpusoak/gpusoak/harness/internal/run/trace/symbols"
	"github.com/gpusoak/gpusoak/scenarios"
)

const (
	// Readings are shortestGap apart, and later one part in gapParts of the run so far. A week then has about 1,300.
	shortestGap = 500 * time.Millisecond
	gapParts    = 120
	// pauseFactor times as long as a reading took passes before the next, as one holds a Python program up.
	// But a pause is at most one part in pauseParts of the run, or too few readings would be left to judge.
	pauseFactor = 5
	pauseParts  = 30
	// tidyEvery is the longest between two looks for ledgers, of which a shell loop leaves many.
	tidyEvery = 2 * time.Second
	// Blocks are early in the first of so many parts of the run after its warm-up.
	earlyParts = 4
	// unplannedEarly is that part for a run whose length is not known.
	unplannedEarly = time.Minute
)

// session follows one agent. Only its own goroutine uses it, apart from its channels.
type session struct {
	*Tracer
	entry                  int // in the scenario
	spec                   scenarios.Agent
	controlPath, ledgerDir string
	control                *ledger.Control
	warmUpEnded, restDue   chan struct{}

	// These are set by Start.
	write    func(record.Row)
	findTree func() Tree

	began   time.Time
	tree    Tree
	files   *symbols.Files
	ledgers map[string]*followedLedger // by the name of its file
	// unready has when each file was found that is not yet a ledger.
	unready   map[string]time.Time
	processes map[processKey]*process
	activity  activity
	// judged is set once the warm-up is over, and fast once the clock has been sped up.
	judged, fast bool
	// said has the texts of the events so far.
	said       map[string]bool
	profileDue time.Time
}

func (t *Tracer) newSession(entry int, spec scenarios.Agent) (*session, error) {
	// The agent may be any user, so its directory is open to all. Only it is told that directory's name.
	hidden := filepath.Join(t.Dir(), strconv.Itoa(entry))
	s := &session{
		Tracer:      t,
		entry:       entry,
		spec:        spec,
		controlPath: filepath.Join(hidden, "control"),
		ledgerDir:   filepath.Join(hidden, rand.Text()),
		warmUpEnded: make(chan struct{}),
		restDue:     make(chan struct{}, 1),
		ledgers:     map[string]*followedLedger{},
		unready:     map[string]time.Time{},
		processes:   map[processKey]*process{},
		activity:    newActivity(),
		said:        map[string]bool{},
	}
	s.files = symbols.New(s.openFile)
	if err := errors.Join(makeDir(hidden, 0o711), makeDir(s.ledgerDir, 0o777)); err != nil {
		return nil, err
	}
	var err error
	settings := ledger.Settings{Trace: spec.Trace, Speed: spec.Speed, FastWallClock: spec.FastWallClock}
	s.control, err = ledger.CreateControl(s.controlPath, settings)
	return s, err
}

func (s *session) run(ctx context.Context) {
	defer s.close()
	s.began = time.Now()
	if s.spec.Speed > 1 {
		s.speedUp(ctx)
	}
	warmUpEnded := s.warmUpEnded
	var earlyEnds <-chan time.Time
	tidy := time.NewTicker(tidyEvery)
	defer tidy.Stop()
	due := time.NewTimer(shortestGap / 2)
	for {
		select {
		case <-ctx.Done():
			s.read(false)
			s.writeProfile()
			return
		case <-warmUpEnded:
			warmUpEnded = nil
			s.judged = true
			s.checkControl(s.control.SetEarly(true))
			earlyEnds = time.After(s.earlyLength())
		case <-earlyEnds:
			s.checkControl(s.control.SetEarly(false))
		case <-tidy.C:
			s.findLedgers()
		case <-s.restDue:
			due.Reset(s.read(true))
		case <-due.C:
			due.Reset(s.read(false))
		}
	}
}

func (s *session) earlyLength() time.Duration {
	if s.config.Planned == 0 {
		return unplannedEarly
	}
	return (s.config.Planned - time.Since(s.began)) / earlyParts
}

// read records the agent's activity and its heaps, and gives the time until the next reading.
func (s *session) read(atRest bool) time.Duration {
	s.tree = s.findTree()
	s.findLedgers()
	s.followProcesses()
	var held time.Duration
	if s.spec.Trace {
		s.chooseWays()
		held = s.askPython()
	}
	if row := s.activity.changes(s.tree.Agent, s.countActivity()); row != nil {
		s.write(record.Row{Activity: row})
	}
	for _, h := range s.liveHeaps() {
		s.readHeap(h, atRest)
	}
	if time.Now().After(s.profileDue) {
		s.writeProfile()
	}
	pause := pauseFactor * held
	if s.config.Planned > 0 {
		pause = min(pause, s.config.Planned/pauseParts)
	}
	return max(shortestGap, time.Since(s.began)/gapParts, pause)
}

func (s *session) close() {
	s.control.Close()
	for _, l := range s.ledgers {
		l.Remove()
	}
	for _, p := range s.processes {
		p.close()
	}
}

func (s *session) checkControl(err error) {
	if err != nil {
		s.say(record.AgentUntraced, "its tracer could not be controlled: %v", err)
	}
}

// say records an event and tells the user, unless it has said the same before.
func (s *session) say(kind record.EventKind, format string, values ...any) {
	// An agent that runs ever new programs must not fill the screen.
	const mostSaid = 50
	text := s.config.Secrets.Mask(fmt.Sprintf(format, values...))
	if s.said[text] || len(s.said) >= mostSaid && kind != record.AgentUntraced {
		return
	}
	s.said[text] = true
	s.write(record.Row{Event: &record.Event{Kind: kind, Subject: s.spec.Name, Text: text}})
	if len(s.said) > mostSaid {
		return
	}
	if !strings.HasPrefix(text, s.spec.Name+" ") {
		text = s.spec.Name + ": " + text
	}
	s.config.Notice(text)
}
