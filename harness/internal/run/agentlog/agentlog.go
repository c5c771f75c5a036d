// Package agentlog keeps the output of a user's program: capped in size, with
// secrets masked, and readable while it grows.
package agentlog

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/gpusoak/gpusoak/harness/internal/redact"
)

const (
	// maxFileBytes caps a log file. A full one is renamed to NAME.1, so between one
	// and two times this much of the latest output is kept.
	maxFileBytes  = 4 << 20
	rotatedSuffix = ".1"
	// maxLineBytes is where output without line ends, such as a full-screen program's, is cut.
	maxLineBytes = 64 << 10
)

// Log is a program's output file. Writing to it never fails: a program must
// not block or die because the disk is full.
type Log struct {
	// Tee, if it is set before the first Write, also gets what is stored, with its secrets masked.
	Tee io.Writer

	path    string
	secrets redact.Set
	file    *os.File
	size    int64  // of the file, in bytes
	pending []byte // an unfinished line
}

// Create opens the log at path, and adds to it if it exists.
func Create(path string, secrets redact.Set) (*Log, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, fmt.Errorf("make the log directory: %w", err)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, fmt.Errorf("open the log: %w", err)
	}
	size, _ := file.Seek(0, io.SeekEnd)
	return &Log{path: path, secrets: secrets, file: file, size: size}, nil
}

// Write stores whole lines. It holds an unfinished one back, since a secret may be split between writes.
func (l *Log) Write(data []byte) (int, error) {
	l.pending = append(l.pending, data...)
	end := bytes.LastIndexAny(l.pending, "\r\n") + 1
	if len(l.pending) > maxLineBytes && end == 0 {
		end = l.safeCut()
	}
	l.store(l.pending[:end])
	l.pending = append(l.pending[:0], l.pending[end:]...)
	return len(data), nil
}

// safeCut masks what is pending, and returns how much of it can be stored without
// cutting a secret that has begun but not ended. The first secret is the longest.
// It keeps the last word whole too, which may be a URL.
func (l *Log) safeCut() int {
	l.pending = []byte(l.secrets.Mask(string(l.pending)))
	end := len(l.pending)
	if len(l.secrets) > 0 {
		end = max(0, end-len(l.secrets[0]))
	}
	wordStart := bytes.LastIndexAny(l.pending[:end], " \t\x1b")
	if wordStart > 0 && end-wordStart < maxLineBytes/2 {
		return wordStart
	}
	return end
}

func (l *Log) store(data []byte) {
	if len(data) == 0 {
		return
	}
	if l.size >= maxFileBytes {
		l.file.Close()
		_ = os.Rename(l.path, l.path+rotatedSuffix) // if this fails, Create empties the log instead
		l.file, _ = os.Create(l.path)
		l.size = 0
	}
	masked := l.secrets.Mask(string(data))
	if l.Tee != nil {
		_, _ = io.WriteString(l.Tee, masked)
	}
	n, _ := l.file.WriteString(masked)
	l.size += int64(n)
}

// Close writes what is left.
func (l *Log) Close() error {
	l.store(l.pending)
	return l.file.Close()
}
