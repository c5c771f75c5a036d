// Package formats has a file for each format of log that gpusoak reads: how to
// recognise it, and how to read it. Nothing outside that file knows the format.
//
// To add a format, write its file, add it to the list below, and put a sample in
// testdata, named after the format.
package formats

import (
	"errors"

	"github.com/gpusoak/gpusoak/harness/internal/logs/pattern"
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/table"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
)

// all is in the order in which the formats are tried, and in which messages list them.
// The first is the default, for a table that no other format matches.
var all = []format{
	plainTable,
	kubectlTop,
	dockerStats,
	ps,
	top,
	pidstat,
	psrecord,
	mprof,
	prometheus,
	grafana,
	nvidiaSMI,
	nvidiaScreen,
	nvidiaQuery,
	dmon,
	pmon,
	dcgmiDmon,
	gpustat,
	free,
	sar,
	node,
}

// A format has either a dialect, or match and read.
type format struct {
	// name is what --input-format takes and a result gives.
	name string

	// dialect returns a new dialect for the table reader. That reader serves any format
	// that can be read line by line, and copes with the dates, prompts and prose around it.
	dialect func() table.Dialect
	// readRecord takes a JSON record of the dialect's that is more than names and values. It is optional.
	readRecord func(line table.Line, record []byte) bool

	// match recognises a format that has its own reader by the start of the log.
	// Such formats are tried before any dialect.
	match func(head []byte) bool
	// read adds the samples of the whole log to the collector.
	read func(in *text.Input, c *samples.Collector) error
}

// Names lists the formats.
func Names() []string {
	var names []string
	for _, f := range all {
		names = append(names, f.name)
	}
	return names
}

// Read adds a log's samples to the collector. The log is read in the format that the
// collector's options name, or else in the one that it is recognised as.
func Read(in *text.Input, c *samples.Collector) error {
	if watchTerminal().Match(in.Head()) {
		return errors.New("the file is what watch sent to its terminal, where it redraws only the characters " +
			"that changed: log with watch 'COMMAND >> FILE', or with a shell loop")
	}
	if c.Options.Pattern != "" {
		return readByPattern(in, c)
	}
	forced := c.Options.Format
	var records jsonLog
	config := table.Config{ReadRecords: records.readLine, Advice: pattern.NewAdvice(c.Options)}
	for _, f := range all {
		if f.read != nil {
			if f.name == forced || forced == "" && f.match(in.Head()) {
				return f.read(in, c)
			}
			continue
		}
		dialect := f.dialect()
		dialect.Format = f.name
		config.Dialects = append(config.Dialects, &dialect)
		if f.name == forced {
			config.Forced = &dialect
		}
		if f.readRecord != nil {
			records.readers = append(records.readers, recordReader{&dialect, f.readRecord})
		}
	}
	records.advice = config.Advice
	err := table.Read(in, c, config)
	records.abandon(c)
	return err
}

// watchTerminal matches a switch to the terminal's other screen, and then the title of watch(1).
var watchTerminal = text.Regexp(`\x1b\[\?1049h.*Every [\d.,]+s: `)
