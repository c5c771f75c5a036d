package formats

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/table"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
)

// free is the output of free(1), or its Mem: lines.
var free = format{name: "free", dialect: func() table.Dialect {
	var log freeLog
	return table.Dialect{
		Conventions: samples.Conventions{NeverGroups: true, RoundsLargeValues: true},
		ReadLine:    log.readLine,
		Describe:    describeMachineColumn,
	}
}}

// freeSubject names the series, since free does not name the machine.
const freeSubject = "the machine"

var (
	// freeLabels start the row of memory, in the languages that spell it differently.
	freeLabels = []string{"mem:", "mem.:", "speicher:", "内存:", "память:"}
	// freeOtherRows start the rows that are not read.
	freeOtherRows = []string{"swap:", "total:", "low:", "high:", "comm:"}
	// freeCommand captures the options of the command, in a prompt or in the title of watch(1).
	freeCommand = text.Regexp(`(?:^|[$#%:>;] *)free((?: +(?:-[\w-]+|[\d.]+))*) *(?:$|[;|>]|\s\s)`)
	freeUnits   = map[string]string{
		"b": "B", "k": "KiB", "m": "MiB", "g": "GiB",
		"--bytes": "B", "--kibi": "KiB", "--mebi": "MiB", "--gibi": "GiB", "--mega": "MB", "--giga": "GB",
	}
	// freeHeaders are those of rows that grep took from under their header, by their number.
	freeHeaders = map[int]string{
		6: "total used free shared buff/cache available",
		7: "total used free shared buffers cache available",
	}
)

const oldFreeHeader = "total used free shared buffers cached"

type freeLog struct {
	// names are those of the last header, or nil.
	names []string
	// total is the cell of the last row, and unit is that of the row's bare numbers, or empty.
	total, unit string
	// commandUnit is from the last command line, or empty.
	commandUnit string
}

func (f *freeLog) readLine(line table.Line) bool {
	label, rest := text.CutField(line.Text)
	label = strings.ToLower(label)
	switch {
	case slices.Contains(freeLabels, label):
		return f.readMemory(line, strings.Fields(rest))
	case label == "-/+" && f.total != "":
		cells := strings.Fields(rest[strings.IndexByte(rest, ':')+1:])
		if len(cells) != 2 {
			return line.Damaged()
		}
		return f.addRow(line, []string{"total", "-/+ buffers/cache used"}, []string{f.total, cells[0]})
	case label == "total":
		names := strings.Fields(strings.ToLower(line.Text))
		isHeader := len(names) > 4 && names[1] == "used" && names[2] == "free"
		if isHeader {
			f.names = names
		}
		return isHeader
	case strings.Contains(line.Text, "free"):
		f.readCommand(line.Text)
	}
	return f.total != "" && slices.Contains(freeOtherRows, label)
}

func (f *freeLog) readCommand(line string) {
	match := freeCommand().FindStringSubmatch(line)
	if match == nil {
		return
	}
	f.commandUnit = ""
	for option := range strings.FieldsSeq(match[1]) {
		letters := []string{option}
		if !strings.HasPrefix(option, "--") {
			letters = strings.Split(option, "")
		}
		for _, letter := range letters {
			if unit := freeUnits[letter]; unit != "" {
				f.commandUnit = unit
			}
		}
	}
	if strings.Contains(match[1], "--si") {
		f.commandUnit = strings.Replace(f.commandUnit, "i", "", 1)
	}
}

func (f *freeLog) readMemory(line table.Line, cells []string) bool {
	var sizes []numbers.Size
	for _, cell := range cells {
		size, ok := numbers.ParseSize(cell)
		if !ok {
			return false // as in top's "Mem: 900k total, 800k used"
		}
		sizes = append(sizes, size)
	}
	names := f.names
	if len(names) == 0 {
		names = impliedFreeHeader(sizes)
	}
	if len(names) == 0 || len(cells) != len(names) {
		return (f.total != "" || f.names != nil) && line.Damaged()
	}
	if cells[0] != f.total {
		f.total = cells[0]
		f.unit = f.findUnit(line, sizes)
	}
	if slices.Contains(names, "available") {
		return f.addRow(line, names, cells)
	}
	// Before version 3.3.10, "used" includes the last columns. A "-/+" row may follow with a better figure.
	rest, ok := withoutCache(line, cells[1], cells[4:]...)
	if !ok {
		return f.addRow(line, names[1:], cells[1:]) // the total is no limit for that
	}
	return f.addRow(line, append(slices.Clip(names), lessCache), append(cells, rest))
}

// impliedFreeHeader tells the layouts apart by their sums. Only in the old one do "used" and "free" make the total.
func impliedFreeHeader(sizes []numbers.Size) []string {
	if len(sizes) != len(strings.Fields(oldFreeHeader)) {
		return strings.Fields(freeHeaders[len(sizes)])
	}
	amount := func(i int) float64 { return sizes[i].Value * sizes[i].Unit.Bytes() }
	rounding := 2 * sizes[0].LastDigit * sizes[0].Unit.Bytes()
	unused := amount(0) - amount(1)
	if math.Abs(unused-amount(2)) <= rounding && math.Abs(unused-amount(5)) > rounding && amount(5) <= amount(1) {
		return strings.Fields(oldFreeHeader)
	}
	return strings.Fields(freeHeaders[len(sizes)])
}

func (f *freeLog) addRow(line table.Line, names, cells []string) bool {
	row := []string{freeSubject}
	for _, cell := range cells {
		if numbers.IsInteger(cell) {
			cell += f.unit
		}
		row = append(row, cell)
	}
	if f.unit == "" && line.Options.Unit == "" && numbers.IsInteger(f.total) {
		line.LeaveOut(1)
		return true
	}
	return line.TakeRow(append([]string{"host"}, names...), row)
}

// findUnit returns the unit of a row's bare numbers, which free does not print. It is
// empty if they have one already, and if the row is refused.
func (f *freeLog) findUnit(line table.Line, sizes []numbers.Size) string {
	if sizes[0].Unit.Known() || line.Options.Unit != "" {
		return ""
	}
	if f.commandUnit != "" {
		return f.commandUnit
	}
	possible := possibleFreeUnits(sizes)
	if len(possible) != 1 {
		line.Refuse("does not show its unit: pass --unit and the one that free was run with: " +
			"B for -b, KiB for no option, MiB for -m or GiB for -g")
		return ""
	}
	total := fmt.Sprintf("%.0f", sizes[0].Value)
	line.Notes.Add("free prints no unit, and only %s fits a machine with a total of %s; --unit overrides that",
		possible[0], total)
	return possible[0].String()
}

// possibleFreeUnits lists the units in which the row could be that of a real machine.
func possibleFreeUnits(sizes []numbers.Size) []numbers.Unit {
	const (
		smallestMachine = 256 * catalog.MiB
		largestMachine  = 6 * 1024 * catalog.GiB
		page            = 4 * catalog.KiB
	)
	var possible []numbers.Unit
	for power := range numbers.MiB.Power + 2 {
		unit := numbers.Unit{Power: power, Spelling: numbers.Binary}
		if total := sizes[0].Value * unit.Bytes(); total < smallestMachine || total > largestMachine {
			continue
		}
		// The kernel counts whole pages, and six figures in a larger unit are not all such multiples by chance.
		hasPartPage := func(size numbers.Size) bool { return math.Mod(size.Value*unit.Bytes(), page) != 0 }
		switch inPages := !slices.ContainsFunc(sizes, hasPartPage); {
		case inPages && unit.Bytes() < page:
			return []numbers.Unit{unit}
		case unit != numbers.Bytes:
			possible = append(possible, unit)
		}
	}
	return possible
}
