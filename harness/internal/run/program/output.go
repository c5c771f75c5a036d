package program

import (
	"fmt"
	"io"
	"os"

	"github.com/gpusoak/gpusoak/internal/cause"
)

// logMark is where a log ended when a program was launched. What lies before it is from an earlier launch.
type logMark struct {
	file os.FileInfo // nil if there was no log
}

func markLog(path string) logMark {
	file, _ := os.Stat(path) // a log that is not there yet has nothing to skip
	return logMark{file}
}

// copySince writes out what a log has gained since the mark, including the part that was rotated out.
func (m logMark) copySince(to io.Writer, path string) {
	now, err := os.Stat(path)
	if err != nil {
		return
	}
	if m.file == nil || !os.SameFile(m.file, now) {
		m.copyFile(to, path+".1")
	}
	m.copyFile(to, path)
}

func (m logMark) copyFile(to io.Writer, path string) {
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	info, err := file.Stat()
	if err == nil && m.file != nil && os.SameFile(m.file, info) && info.Size() >= m.file.Size() {
		_, _ = file.Seek(m.file.Size(), io.SeekStart)
	}
	_, _ = io.Copy(to, file) // what could be read is still worth quoting
}

// Describe completes an end with the line of the program's output that names the cause, or else with its last.
func (r *Running) Describe(end End) string {
	var output cause.Finder
	r.launched.copySince(&output, r.Log)
	switch line := output.Line(); line {
	case "":
		return end.Text
	case output.Last():
		return fmt.Sprintf("%s; its last output was %q", end.Text, line)
	default:
		return fmt.Sprintf("%s; it wrote %q", end.Text, line)
	}
}
