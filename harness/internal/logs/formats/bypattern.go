package formats

import (
	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/pattern"
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/table"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

// readByPattern reads the lines that --pattern matches, and the dates between them.
func readByPattern(in *text.Input, c *samples.Collector) error {
	p, err := pattern.Compile(c.Options.Pattern, c.Options.Triggers)
	if err != nil {
		return err
	}
	metric := catalog.Memory
	if p.Has(pattern.GPU) {
		metric = catalog.GPUMemory
	}
	dialect := &table.Dialect{
		Conventions: samples.Conventions{Format: "pattern", FreeForm: true},
		Describe:    func(group string) column.Column { return describeGroup(group, metric) },
		ReadLine: func(line table.Line) bool {
			rows := p.Rows(line.Whole)
			if p.Has(pattern.Time) {
				line.Time = times.Stamp{}
			}
			for _, cells := range rows {
				line.TakeRow(p.Groups(), cells)
			}
			return len(rows) > 0
		},
	}
	return table.Read(in, c, table.Config{
		Dialects:    []*table.Dialect{dialect},
		Forced:      dialect,
		ReadRecords: func(table.Line) bool { return false },
		Advice:      pattern.NewAdvice(c.Options),
	})
}

func describeGroup(group string, metric catalog.MetricName) column.Column {
	col := column.Named(group)
	switch group {
	case pattern.Value:
		col.Measure(metric, column.Chosen)
		// A column with labels is named by its subject, where the rows have no name.
		col.Subject = "the program"
		col.Labels = []string{}
	case pattern.Time:
		col.Role = column.Time
	case pattern.Name:
		col.Role = column.Name
	case pattern.GPU:
		col = column.Describe(group)
	}
	return col
}
