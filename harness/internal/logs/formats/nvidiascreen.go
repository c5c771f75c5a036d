package formats

import (
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/table"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
)

// nvidiaScreen is what nvidia-smi prints with no options, or those of its lines that grep kept.
var nvidiaScreen = format{name: "nvidia-smi-screen", dialect: func() table.Dialect {
	var log screenLog
	return gpuDialect(log.readLine)
}}

// screenUsage captures the memory in use and the total. Drivers before 304 put a percentage first.
const screenUsage = `\s*(?:\d+%\s+)?(?:(\d+ ?Mi?B)\s*/\s*(\d+ ?Mi?B)|N/A(?:\s*/\s*N/A)?\s*\||[a-z][a-z !]+\|)`

var (
	screenTitle = text.Regexp(`(?i)^\|\s*NVIDIA-SMI \d`)
	// screenGPU matches the first line of a GPU, which has its index, its model and its bus ID.
	screenGPU = text.Regexp(`(?i)^\|\s*(\d+)\.?\s[^|]*\|\s*[\da-f]{4,8}:[\da-f]{2}:[\da-f]{2}\.`)
	// screenMemory matches the second, which starts with its fan and its temperature.
	screenMemory = text.Regexp(`(?i)^\|\s*(?:\d+%|N/A|ERR!)\s+(?:\d+ ?C|N/A|ERR!)\s[^|]*\|` + screenUsage)
	// screenMIG captures the GPU and the MIG device. The line below it, of BAR1 memory, has neither.
	screenMIG = text.Regexp(`(?i)^\|\s*(\d+)\s+\d+\s+\d+\s+(\d+)\s*\|` + screenUsage)
	// screenProcess captures the GPU, the PID, the name and the memory. Drivers before 450 print
	// no instance IDs, and those before 343 no type.
	screenProcess = text.Regexp(`(?i)^\|\s*(\d+)\.?\s+(?:(?:N/A|\d+)\s+(?:N/A|\d+)\s+)?(\d+)\s+` +
		`(?:[CGMO](?:\+[CGMO])*\s+)?([^|\s][^|]*?)\s+(\d+ ?Mi?B|N/A)\s*\|?$`)
	screenFigure = text.Regexp(`(?i)^\|\s*(\d|N/A|ERR!)`)
)

var (
	screenGPUHeaders     = []string{"GPU", "Memory-Usage", "total"}
	screenProcessHeaders = []string{"GPU", "PID", "Process", "GPU Memory"}
)

type screenLog struct {
	// inScreen is set from a screen's title to the first line that is not drawn.
	inScreen bool
	// gpu is the index on the line above, or empty.
	gpu string
}

func (s *screenLog) readLine(line table.Line) bool {
	drawn := drawnPart(line)
	if drawn == "" {
		s.inScreen = s.inScreen && line.Text == ""
		return false
	}
	gpu := s.gpu
	s.gpu = ""
	if match := screenGPU().FindStringSubmatch(drawn); match != nil {
		s.gpu = match[1]
		return true
	}
	if match := screenMemory().FindStringSubmatch(drawn); match != nil {
		return s.readGPU(line, gpu, match[1], match[2])
	}
	if match := screenMIG().FindStringSubmatch(drawn); match != nil && s.inScreen {
		return s.readGPU(line, "GPU "+match[1]+" MIG "+match[2], match[3], match[4])
	}
	if match := screenProcess().FindStringSubmatch(drawn); match != nil {
		return line.TakeRow(screenProcessHeaders, []string{match[1], match[2], screenProgram(match[3]), match[4]})
	}
	if s.inScreen && screenFigure().MatchString(drawn) && !strings.Contains(drawn, "Not Supported") {
		return line.Damaged()
	}
	s.inScreen = s.inScreen || screenTitle().MatchString(drawn)
	return s.inScreen
}

// drawnPart returns the line from its first bar or corner, or nothing if it does not start with one.
func drawnPart(line table.Line) string {
	start := strings.IndexByte(line.Whole, '|')
	beforeText := strings.Index(line.Whole, line.Text)
	switch {
	case strings.HasPrefix(line.Text, "+-"):
		return line.Text
	case start >= 0 && start <= beforeText: // a time before it takes the bar with it
		return strings.TrimSpace(line.Whole[start:])
	}
	return ""
}

func (s *screenLog) readGPU(line table.Line, gpu, used, total string) bool {
	switch {
	case gpu != "":
		return line.TakeRow(screenGPUHeaders, []string{gpu, used, total})
	case used == "" && !s.inScreen:
		return false
	}
	// grep has dropped the line with the index.
	return line.TakeRow(screenGPUHeaders[1:], []string{used, total})
}

// screenProgram is "python" for /usr/bin/python, and for ...envs/train/bin/python, which the screen has shortened.
func screenProgram(name string) string {
	name = strings.TrimPrefix(name, "...")
	if slash := strings.LastIndexByte(name, '\\'); slash >= 0 {
		return name[slash+1:]
	}
	program, _, _ := strings.Cut(name, " ")
	last := program[strings.LastIndexByte(program, '/')+1:]
	if last == "" || numbers.IsInteger(last) {
		return name
	}
	return last
}
