package formats

import (
	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/table"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
)

// node is what process.memoryUsage() returns in Node.js, printed, or saved as JSON or a table.
var node = format{name: "node", dialect: func() table.Dialect {
	return table.Dialect{
		// Scripts often divide the figures and keep their names. No Node.js process is as small as the result.
		Conventions: samples.Conventions{FreeForm: true, BareUnit: numbers.Bytes, SmallestBare: 8 * catalog.MiB},
		MatchHeader: func(names []string) bool {
			return hasHeader(names, "rss") && hasHeader(names, "heaptotal") && hasHeader(names, "heapused")
		},
		LabelledRows: true,
		ReadLine:     readNodeLine,
	}
}}

// nodeRSS matches the first field of a result that console.log has spread over lines.
var nodeRSS = text.Regexp(`^(?:\{ )?rss: (\d+),$`)

func readNodeLine(line table.Line) bool {
	match := nodeRSS().FindStringSubmatch(line.Text)
	return match != nil && line.TakeRow([]string{"rss"}, match[1:])
}
