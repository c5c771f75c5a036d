package trace

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/trace/ledger"
)

const (
	// settlingTime is how long a process must live to be read. That leaves out most helpers.
	settlingTime = 400 * time.Millisecond
	// longestSetUp is how long a process may take to set its ledger up. After that it has died doing so.
	longestSetUp = time.Minute
	// pythonPatience is how long a reading waits for a snapshot. A later one is taken by the next reading.
	pythonPatience = 2 * time.Second
)

// followedLedger is a ledger that is in use.
type followedLedger struct {
	*ledger.Ledger
	found time.Time
	// These are nil until they are first read.
	native, python *heap
}

// findLedgers opens the new ledgers, and removes those whose processes are gone.
func (s *session) findLedgers() {
	entries, err := os.ReadDir(s.ledgerDir)
	if err != nil {
		s.say(record.AgentUntraced, "its ledgers could not be listed: %v", err)
	}
	for _, entry := range entries {
		name := entry.Name()
		if s.ledgers[name] == nil && !strings.HasSuffix(name, ledger.PythonSuffix) {
			s.openLedger(name)
		}
	}
	for name, l := range s.ledgers {
		// The header is read last, so that an ended process's counts are its final ones.
		inUse := l.InUse()
		if err := l.Refresh(); err != nil {
			s.say(record.AgentUntraced, "a ledger could not be read: %v", err)
		}
		if inUse {
			continue
		}
		s.activity.ended.addLedger(l.Ledger, s.spec.Trace)
		s.endHeap(l.native)
		s.endHeap(l.python)
		l.Remove()
		delete(s.ledgers, name)
	}
}

func (s *session) openLedger(name string) {
	path := filepath.Join(s.ledgerDir, name)
	opened, err := ledger.Open(path)
	if err == nil {
		s.ledgers[name] = &followedLedger{Ledger: opened, found: time.Now()}
		delete(s.unready, name)
		return
	}
	since, known := s.unready[name]
	switch {
	case !known:
		s.unready[name] = time.Now()
	case time.Since(since) > longestSetUp:
		os.Remove(path)
		delete(s.unready, name)
	case time.Since(since) > tidyEvery && !errors.Is(err, ledger.ErrNotReady):
		s.say(record.AgentUntraced, "a ledger could not be opened: %v", errors.Unwrap(err))
	}
}

// ledgerOf gives the ledger of a process, by the PID in its own namespace, or nil.
func (s *session) ledgerOf(ownPID int) *followedLedger {
	for _, l := range s.ledgers {
		if l.PID() == ownPID {
			return l
		}
	}
	return nil
}

// askPython has each Python process write a snapshot, and gives the time that they took.
// The first one starts tracemalloc, so none is asked for during the warm-up.
func (s *session) askPython() time.Duration {
	if !s.judged {
		return 0
	}
	request, err := s.control.AskPython()
	s.checkControl(err)
	began := time.Now()
	for _, l := range s.ledgers {
		for l.python != nil && l.HasPython() && !l.PythonAnswered(request) && time.Since(began) < pythonPatience {
			time.Sleep(5 * time.Millisecond)
			if !l.InUse() || l.Refresh() != nil {
				break
			}
		}
	}
	return time.Since(began)
}
