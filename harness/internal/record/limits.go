package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/gpusoak/gpusoak/scenarios"
)

// Limits on a record, which may come from a stranger. They bound the time and
// the memory of judging it, and each is far above what a run writes.
const (
	// longestRow is the bytes of a row or a header.
	longestRow = 32 << 20
	// mostValues in a row or a header are those of a sample of 200,000 processes.
	// Each may take a hundred bytes once it is decoded.
	mostValues = 2_000_000
	// longestSegment, once unpacked, has room for a full segment and a longest row after it.
	longestSegment = 64 << 20
	// mostBadRows are read past in one segment. A file that has more is not rows at all.
	mostBadRows = 1000
	// mostDamages, of rows and of whole files, are read past in one record.
	mostDamages = 20_000

	// mostAgents take about 300 MiB to judge.
	mostAgents = 10_000
	// mostNames bounds the lists that come from the catalog or from the node's hardware.
	mostNames = 1000
	// mostEntries bounds the lists that come from a scenario, whose file has no more tokens than this.
	mostEntries = 20_000
	// largestPatterns is ten times a scenario's limit, since a bundle may spell out each command line that it ignores.
	largestPatterns = 1_000_000
)

var errTooManyValues = errors.New("it has over 2,000,000 values")

// hasTooManyValues counts commas, so that nothing has to be decoded.
func hasTooManyValues(text []byte) bool {
	return len(text) > mostValues && bytes.Count(text, []byte(",")) > mostValues
}

// checkHeaderLists counts the lists whose entries are large, before any is built.
func checkHeaderLists(header []byte) error {
	var lists struct {
		Agents, Accept []struct{}
		Node           struct{ GPUs []struct{} }
	}
	if hasTooManyValues(header) {
		return errTooManyValues
	}
	_ = json.Unmarshal(header, &lists) // decoding it in full says what else is wrong
	return checkLargeLists(len(lists.Agents), len(lists.Accept), len(lists.Node.GPUs))
}

func checkLargeLists(agents, acceptances, gpus int) error {
	return errors.Join(
		atMost(mostAgents, agents, "agents"),
		atMost(mostEntries, acceptances, "accepted findings"),
		atMost(mostNames, gpus, "GPUs"),
	)
}

func (h *Header) checkLimits() error {
	triggers := 0
	for _, agent := range h.Agents {
		triggers = max(triggers, len(agent.Budget.PerEvent))
	}
	return errors.Join(
		checkLargeLists(len(h.Agents), len(h.Accept), len(h.Node.GPUs)),
		atMost(mostNames, len(h.Checks), "checks"),
		atMost(mostNames, len(h.Vantages), "vantages"),
		atMost(mostNames, len(h.Gauges), "gauges"),
		atMost(mostEntries, len(h.Actions), "actions"),
		atMost(mostNames, triggers, "budgets for one agent"),
		checkPatterns(h.Ignore),
	)
}

func atMost(limit, count int, plural string) error {
	if count > limit {
		return fmt.Errorf("it names %d %s, and the most is %d", count, plural, limit)
	}
	return nil
}

func checkPatterns(patterns []string) error {
	room := largestPatterns
	for _, pattern := range patterns {
		room -= scenarios.PatternSize(pattern, room)
		if room < 0 {
			return fmt.Errorf("its regular expressions are too large: the most is %d characters, "+
				"with repeats written out", largestPatterns)
		}
	}
	return nil
}

// Tally counts the rows of segments and their bytes, far faster than they could be decoded.
type Tally struct {
	Rows, Bytes int64
}

// Add counts the file of a record that has this name, if it is a segment. Damage
// is left for Rows to report; the error is for a segment that unpacks to too much.
func (t *Tally) Add(name string, file io.Reader) error {
	if _, isSegment := segmentNumber(name); !isSegment {
		return nil
	}
	if strings.HasSuffix(name, compressedSuffix) {
		decompressor, err := newDecompressor(file)
		if err != nil {
			return err
		}
		defer decompressor.Close()
		file = decompressor
	}
	if size, _ := io.CopyN((*tallyWriter)(t), file, longestSegment); size == longestSegment {
		return fmt.Errorf("%s unpacks to %d MiB or more, and a run writes %d MiB to a file",
			name, longestSegment>>20, segmentBytes>>20)
	}
	return nil
}

type tallyWriter Tally

func (t *tallyWriter) Write(text []byte) (int, error) {
	t.Rows += int64(bytes.Count(text, []byte("\n")))
	t.Bytes += int64(len(text))
	return len(text), nil
}
