package logs

import (
	"fmt"
	"io"
	"slices"
)

// Limits on one log, so that a wrong or hostile file is refused before it
// takes the node's memory.
const (
	maxInputBytes = 1 << 30   // after decompression; ten million rows of CSV are 400 MiB
	maxJSONBytes  = 128 << 20 // JSON is held whole
	maxLineBytes  = 1 << 20
	maxSeries     = 10_000
	maxColumns    = 2 * maxSeries
	maxTracks     = 100_000 // above maxSeries: each run of ps in a loop lists itself under a new PID
	maxSamples    = 20_000_000
	// Text that gives no sample is tried against every format, which is slow.
	maxBarrenLines = 50_000
	maxBarrenBytes = 4 << 20
)

// Read reads one log, which may be compressed. Where the log can be read in
// two ways, the error names the line and the flag that settles it.
func Read(r io.Reader, opts Options) (*Log, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	in, err := openInput(r, maxInputBytes)
	if err != nil {
		return nil, err
	}
	defer in.close()

	c := newCollector(opts)
	if start, ok := findPrometheus(in.head(), format(opts.Format)); ok {
		err = c.readPrometheus(in, start)
	} else {
		err = newTextReader(c).read(in)
	}
	if err != nil {
		return nil, err
	}
	return c.finish()
}

// notes are the assumptions made so far, each once.
type notes []string

func (n *notes) add(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(*n, note) {
		*n = append(*n, note)
	}
}

func lineError(line int, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", line, fmt.Sprintf(format, args...))
}

// excerpt quotes as much of a text as fits in a message.
func excerpt(s string) string {
	const most = 60
	if runes := []rune(s); len(runes) > most {
		s = string(runes[:most]) + "…"
	}
	return fmt.Sprintf("%q", s)
}

// excerpts quotes the first few of some texts.
func excerpts(all []string) string {
	const most = 12
	list := ""
	for i, s := range all {
		if i == most {
			return fmt.Sprintf("%s and %d more", list, len(all)-most)
		}
		if i > 0 {
			list += ", "
		}
		list += excerpt(s)
	}
	return list
}
