package formats

import (
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/table"
)

// dockerStats is the output of docker stats, as a table or as JSON lines.
var dockerStats = format{name: "docker-stats", dialect: func() table.Dialect {
	return table.Dialect{
		Conventions: samples.Conventions{
			Units:             numbers.UnitMeanings{KBIsDecimal: true},
			NeverGroups:       true,
			SignificantDigits: 4,
			ZeroMeansGone:     true,
		},
		MatchHeader:  matchDockerHeader,
		RowPatterns:  dockerRows,
		Describe:     describeDockerColumn,
		LabelledRows: true,
	}
}}

func matchDockerHeader(names []string) bool {
	if hasHeader(names, "mem_usage_limit") {
		return true
	}
	// These are the keys of its JSON.
	return hasHeader(names, "memusage") && (hasHeader(names, "memperc") || hasHeader(names, "cpuperc"))
}

func describeDockerColumn(header string) column.Column {
	col := column.Describe(header)
	if column.Normalize(header) == "id" {
		col.Role = column.ID
	}
	return col
}

// dockerRows covers the columns of each version, and the usual choices for --format.
var dockerRows = []table.RowPattern{
	dockerRow("CONTAINER ID,NAME,CPU %,MEM USAGE / LIMIT,MEM %,NET I/O,BLOCK I/O,PIDS",
		`[0-9a-f]{12,64} NAME SHARE PAIR SHARE PAIR PAIR \S+`),
	dockerRow("CONTAINER,CPU %,MEM USAGE / LIMIT,MEM %,NET I/O,BLOCK I/O,PIDS", `NAME SHARE PAIR SHARE PAIR PAIR \S+`),
	dockerRow("CONTAINER,CPU %,MEM USAGE / LIMIT,MEM %,NET I/O,BLOCK I/O", `NAME SHARE PAIR SHARE PAIR PAIR`),
	dockerRow("CONTAINER,CPU %,MEM USAGE / LIMIT,MEM %,NET I/O", `NAME SHARE PAIR SHARE PAIR`),
	dockerRow("NAME,CPU %,MEM USAGE / LIMIT,MEM %", `NAME SHARE PAIR SHARE`),
	dockerRow("NAME,CPU %,MEM USAGE / LIMIT", `NAME SHARE PAIR`),
	dockerRow("NAME,MEM USAGE / LIMIT", `NAME:? PAIR`),
}

// dockerRow also takes PAIR for 30MiB / 2GiB, and SHARE for 6.04%. A stopped container has -- for each figure.
func dockerRow(header, pattern string) table.RowPattern {
	const size = `([\d.,]+\s?[kmgtp]?i?b|--)`
	pattern = strings.NewReplacer("PAIR", size+`\s?/\s?`+size, "SHARE", `([\d.,]+\s?%|--)`).Replace(pattern)
	return table.NewRowPattern(header, pattern)
}
