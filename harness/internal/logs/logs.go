// Package logs reads the memory logs that people already have. It recognises the
// format from the content and returns series; it judges nothing.
//
// A log passes through the packages below this one. text decodes its bytes. formats
// picks its reader, which for most is table with a dialect. The reader parses cells
// with column, numbers and times, and hands the values to samples, which builds the series.
package logs

import (
	"io"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs/formats"
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
)

// maxBytes bounds a log after decompression. Ten million rows of CSV are 400 MiB.
const maxBytes = catalog.GiB

// Log is what one file held, and what it was taken for.
type Log = samples.Log

// Read reads one log, which may be compressed. Where the log can be read in two
// ways, the error names the line and the flag that decides between them.
func Read(stored io.Reader, options Options) (*Log, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	in, err := text.Open(stored, maxBytes)
	if err != nil {
		return nil, err
	}
	defer in.Close()

	collector := samples.NewCollector(samples.Options(options))
	if err := formats.Read(in, collector); err != nil {
		return nil, err
	}
	return collector.Finish()
}
