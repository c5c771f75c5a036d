package agentlog

import (
	"sync"

	"github.com/gpusoak/gpusoak/harness/internal/redact"
)

// Shared is a log that many goroutines write whole lines to. Its file is made by the
// first write and is open only during one, so it needs no closing. Writing never fails.
type Shared struct {
	Path    string
	Secrets redact.Set

	mu sync.Mutex
}

func (s *Shared) Write(lines []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if log, err := Create(s.Path, s.Secrets); err == nil {
		log.store(lines)
		log.Close()
	}
	return len(lines), nil
}
