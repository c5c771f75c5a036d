package spawner

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"
)

const (
	// maxLineBytes is the longest line that is passed on. A longer one is dropped whole,
	// since a cut could leave half of a secret, which could not be masked.
	maxLineBytes = 16 << 10
	// maxBytesPerSecond is what one stream of one child may pass on, so that a chatty child
	// neither crowds out the others nor keeps gpusoak busy. It is about 2,000 lines.
	maxBytesPerSecond = 256 << 10
	// maxQueuedBytes bounds the lines that wait for a client that has stopped reading.
	maxQueuedBytes = 1 << 20
)

// lineQueue holds the children's whole lines until they are sent. Adding to it never blocks.
type lineQueue struct {
	filled chan struct{} // has a value when there is something to take

	mu      sync.Mutex
	lines   []byte
	dropped int // lines, since the last take
}

func newLineQueue() *lineQueue { return &lineQueue{filled: make(chan struct{}, 1)} }

// add queues a line, or counts it as dropped if it is not to be kept or there is no room.
func (q *lineQueue) add(line []byte, keep bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if keep && len(q.lines)+len(line) <= maxQueuedBytes {
		q.lines = append(q.lines, line...)
	} else {
		q.dropped++
	}
	select {
	case q.filled <- struct{}{}:
	default:
	}
}

// take empties the queue. A last line says how many were dropped, if any were.
func (q *lineQueue) take() []byte {
	q.mu.Lock()
	defer q.mu.Unlock()
	lines := q.lines
	if q.dropped > 0 {
		lines = fmt.Appendf(lines, "gpusoak: output came too fast or in overlong lines; lines dropped: %d\n", q.dropped)
	}
	q.lines = nil
	q.dropped = 0
	return lines
}

// copyLines queues the lines of one stream until it ends. A last line without an end is given one.
func (q *lineQueue) copyLines(stream io.Reader) {
	reader := bufio.NewReaderSize(stream, maxLineBytes)
	var budget byteBudget
	for overlong := false; ; {
		line, err := reader.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			overlong = true
			continue
		}
		if err != nil && len(line) == 0 && !overlong {
			return
		}
		if err != nil {
			line = append(line, '\n')
		}
		q.add(line, !overlong && budget.spend(len(line)))
		overlong = false
	}
}

// byteBudget allows maxBytesPerSecond in each second.
type byteBudget struct {
	renewed time.Time
	left    int
}

func (b *byteBudget) spend(bytes int) bool {
	if time.Since(b.renewed) >= time.Second {
		b.renewed = time.Now()
		b.left = maxBytesPerSecond
	}
	b.left -= bytes
	return b.left >= 0
}
