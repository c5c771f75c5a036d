package formats

import (
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/logs/table"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
)

// dcgmiDmon is the output of dcgmi dmon.
var dcgmiDmon = format{name: "dcgmi-dmon", dialect: func() table.Dialect {
	var log dcgmiLog
	return gpuDialect(log.readLine)
}}

var (
	// dcgmiHeader captures the short names of the fields. Versions before 2 head the first column "GPU".
	dcgmiHeader = text.Regexp(`^#\s*(?i:entity|gpu)((?:\s+[A-Z][A-Z\d_]+)+)$`)
	// dcgmiRow captures a GPU or a MIG instance, and its values.
	dcgmiRow = text.Regexp(`^((?:(?i:GPU|GPU-I|GPU-CI)\s+)?\d+)\s+(.*)`)
	wideGap  = text.Regexp(`\s{2,}`)
)

type dcgmiLog struct {
	// names are those of the last header, or nil.
	names []string
}

func (d *dcgmiLog) readLine(line table.Line) bool {
	if strings.HasPrefix(line.Text, "#") {
		return d.readHeader(line)
	}
	if d.names == nil {
		return false
	}
	match := dcgmiRow().FindStringSubmatch(line.Text)
	if match == nil {
		first, _, _ := strings.Cut(line.Text, " ")
		return strings.EqualFold(first, "id") // the line of units
	}
	values := strings.Fields(match[2])
	if len(values) >= len(d.names) {
		values = wideGap().Split(match[2], -1) // a field such as the GPU's name has spaces in it
	}
	entity := strings.Join(strings.Fields(match[1]), " ")
	switch {
	case len(values) != len(d.names)-1:
		return strings.Contains(entity, " ") && line.Damaged()
	case !slices.Contains(d.names, "FBUSD"):
		line.Skipped++
		return true
	}
	return line.TakeRow(d.names, append([]string{entity}, values...))
}

func (d *dcgmiLog) readHeader(line table.Line) bool {
	match := dcgmiHeader().FindStringSubmatch(line.Text)
	if match == nil || !strings.Contains(line.Text, "Entity") && !strings.Contains(line.Text, "FBUSD") {
		return false
	}
	d.names = append([]string{"Entity"}, strings.Fields(match[1])...)
	if !slices.Contains(d.names, "FBUSD") {
		line.Refuse("has no FBUSD column, which is the memory in use: log with dcgmi dmon -e 250,252")
	}
	return true
}
