// Package agentlog keeps the output of a user's program: capped in size, with
// secrets masked, and readable while it grows.
package agentlog

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/redact"
)

const (
	// fileBytes caps a log. The one before it is kept as NAME.1, so between one
	// and two times this much of the latest output is there.
	fileBytes = 4 << 20
	// lineBytes is where output with no line ends, such as a screen's, is cut.
	lineBytes = 64 << 10
)

// Log is a program's output file. Writing to it never fails: a program must
// not block or die because the disk is full.
type Log struct {
	path    string
	secrets redact.Set
	file    *os.File
	size    int64
	pending []byte
}

// Create opens the log at path, and adds to it if it exists.
func Create(path string, hide redact.Set) (*Log, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, fmt.Errorf("make the log directory: %w", err)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, fmt.Errorf("open the log: %w", err)
	}
	size, _ := file.Seek(0, io.SeekEnd)
	return &Log{path: path, secrets: hide, file: file, size: size}, nil
}

// Write holds an unfinished line back, as a secret may be split between writes.
func (l *Log) Write(data []byte) (int, error) {
	l.pending = append(l.pending, data...)
	end := bytes.LastIndexAny(l.pending, "\r\n") + 1
	if len(l.pending) > lineBytes && end == 0 {
		end = l.safeCut()
	}
	l.store(l.pending[:end])
	l.pending = append(l.pending[:0], l.pending[end:]...)
	return len(data), nil
}

// safeCut masks what is pending, and gives a place before any secret that has
// begun in it but not ended.
func (l *Log) safeCut() int {
	l.pending = []byte(l.secrets.Mask(string(l.pending)))
	if len(l.secrets) == 0 {
		return len(l.pending)
	}
	return max(0, len(l.pending)-len(l.secrets[0]))
}

func (l *Log) store(data []byte) {
	if len(data) == 0 {
		return
	}
	if l.size >= fileBytes {
		l.file.Close()
		_ = os.Rename(l.path, l.path+".1") // if this fails, Create empties the log instead
		l.file, _ = os.Create(l.path)
		l.size = 0
	}
	n, _ := l.file.WriteString(l.secrets.Mask(string(data)))
	l.size += int64(n)
}

// Close writes what is left.
func (l *Log) Close() error {
	l.store(l.pending)
	return l.file.Close()
}

// LastLine gives the last line of text in a log, or is empty.
func LastLine(path string) string {
	const most = 300
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	_, _ = file.Seek(-most, io.SeekEnd) // a shorter log is read from its start
	tail, _ := io.ReadAll(io.LimitReader(file, most))
	text := strings.TrimSpace(strings.ToValidUTF8(string(tail), ""))
	return strings.TrimSpace(text[strings.LastIndexAny(text, "\r\n")+1:])
}

// Follower reads the lines that are added to a file.
type Follower struct {
	Path   string
	seen   os.FileInfo
	offset int64
}

// Next gives the whole lines added since the last call, but only the latest of
// them when there are very many. It starts over when the file is replaced.
func (f *Follower) Next() ([]byte, error) {
	file, err := os.Open(f.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if f.seen == nil || !os.SameFile(f.seen, info) || info.Size() < f.offset {
		f.offset = 0
	}
	f.seen, f.offset = info, max(f.offset, info.Size()-fileBytes)
	data, err := io.ReadAll(io.NewSectionReader(file, f.offset, info.Size()-f.offset))
	data = data[:bytes.LastIndexByte(data, '\n')+1]
	f.offset += int64(len(data))
	return data, err
}
