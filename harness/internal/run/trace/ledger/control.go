package ledger

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"time"
)

// Settings say what an agent's processes are to do.
type Settings struct {
	Trace         bool
	Speed         int
	FastWallClock bool
}

// Control is the file through which all the processes of an agent are told things.
type Control struct {
	file  *os.File
	state controlLayout
}

// CreateControl makes a file that every user can read.
func CreateControl(path string, settings Settings) (*Control, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	state := controlLayout{
		Trace:         flag(settings.Trace),
		Speed:         uint32(settings.Speed),
		FastWallClock: flag(settings.FastWallClock),
	}
	c := &Control{file: file, state: state}
	return c, errors.Join(file.Chmod(0o644), c.write())
}

func flag(set bool) uint32 {
	if set {
		return 1
	}
	return 0
}

func (c *Control) write() error {
	return binary.Write(io.NewOffsetWriter(c.file, 0), binary.LittleEndian, c.state)
}

// SetEarly says whether the blocks that are allocated from now on count as early.
func (c *Control) SetEarly(early bool) error {
	c.state.Early = flag(early)
	return c.write()
}

// AskPython asks each Python process for a snapshot, and gives the number that it answers with.
func (c *Control) AskPython() (uint32, error) {
	c.state.PythonRequest++
	return c.state.PythonRequest, c.write()
}

// SpeedUp lets the clocks run fast from a reading of the monotonic clock on.
func (c *Control) SpeedUp(from time.Duration) error {
	// The time is written first, so that no process reads half of it.
	c.state.FastFrom = int64(from)
	if err := c.write(); err != nil {
		return err
	}
	c.state.Fast = 1
	return c.write()
}

// Close leaves the file as it is.
func (c *Control) Close() { c.file.Close() }
