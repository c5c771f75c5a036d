package formats

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/table"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
)

// sar is the output of sar -r, with or without its other reports. Its banner, which has
// the date, is the same as pidstat's and is read there.
var sar = format{name: "sar", dialect: func() table.Dialect {
	log := sarLog{host: freeSubject}
	return table.Dialect{
		Conventions: samples.Conventions{BareUnit: numbers.KiB, NeverGroups: true, RoundsLargeValues: true},
		ReadLine:    log.readLine,
		Describe:    describeMachineColumn,
	}
}}

var (
	sarBanner = text.Regexp(`(?i)^Linux \S+ \((.+?)\)`)
	// sarColumn matches the names that only a header has, such as %idle, tps, pgpgin/s and kbswpfree.
	sarColumn = text.Regexp(`^(%[a-z]|kb[a-z]+$|[a-z]+/s$|[a-z]+-(sz|nr)$|totsck$)`)
)

type sarLog struct {
	host      string
	sawBanner bool
	// names are those of the last header, without its time. They are nil outside sar's output.
	names []string
	boots int
	// countsCache is whether kbmemused includes the page cache, once a row has shown that.
	countsCache, sawRow bool
}

func (s *sarLog) readLine(line table.Line) bool {
	if !line.Time.Known() {
		return s.readUntimed(line)
	}
	if !s.sawBanner && s.names == nil && !strings.Contains(line.Text, "kbmem") {
		return false
	}
	cells := strings.Fields(line.Text)
	switch {
	case strings.HasPrefix(line.Text, "LINUX RESTART"):
		s.boots++
		return true
	case slices.Contains(cells, "PID"), slices.Contains(cells, "TGID"):
		s.names = nil // this is pidstat
		return false
	case slices.ContainsFunc(cells, sarColumn().MatchString):
		s.names = cells
		return true
	case s.names == nil || len(cells) == 0:
		return false
	case !slices.Contains(s.names, "kbmemused"):
		if len(cells) != len(s.names) {
			return false
		}
		line.Refuse("is not from a report of memory, which sar -r gives")
		line.Skipped++
		return true
	case len(cells) != len(s.names):
		return numbers.IsDigit(cells[0][0]) && line.Damaged()
	}
	return s.readRow(line, cells)
}

// readUntimed notes the host in the banner, and takes the summaries, which have a word such as "Average:" for a time.
func (s *sarLog) readUntimed(line table.Line) bool {
	if match := sarBanner().FindStringSubmatch(line.Text); match != nil {
		s.host = match[1]
		s.sawBanner = true
	}
	if s.names == nil {
		return false
	}
	cells := strings.Fields(line.Text)
	isSummary := len(cells) == len(s.names)+1 && strings.HasSuffix(cells[0], ":")
	if isSummary {
		line.Skipped++
	}
	return isSummary
}

func (s *sarLog) readRow(line table.Line, cells []string) bool {
	cell := func(name string) string {
		if i := slices.Index(s.names, name); i >= 0 {
			return cells[i]
		}
		return ""
	}
	if !s.sawRow {
		s.sawRow = true
		s.countsCache = isAllButFree(cell("kbmemused"), cell("kbmemfree"), cell("%memused"))
	}
	names := slices.Concat([]string{"host", "boot"}, s.names)
	row := slices.Concat([]string{s.host, "boot " + strconv.Itoa(s.boots+1)}, cells)
	if s.countsCache && len(line.Options.ValueColumns) == 0 {
		if rest, ok := withoutCache(line, cell("kbmemused"), cell("kbbuffers"), cell("kbcached")); ok {
			names = append(names, lessCache)
			row = append(row, rest)
		}
	}
	return line.TakeRow(names, row)
}

// isAllButFree reports whether the memory in use is all that is not free, as it was before sysstat 11.7.4.
func isAllButFree(usedCell, freeCell, percentCell string) bool {
	usedSize, _ := numbers.ParseSize(usedCell)
	freeSize, _ := numbers.ParseSize(freeCell)
	percent, ok := numbers.Parse(strings.TrimSuffix(percentCell, "%"))
	used := usedSize.Value * usedSize.Unit.Bytes()
	total := used + freeSize.Value*freeSize.Unit.Bytes()
	return ok && math.Abs(100*used/total-percent.Value) <= percent.LastDigit
}
