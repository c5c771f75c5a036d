package agentlog

import (
	"bytes"
	"io"
	"os"
)

// Follower reads the lines that are added to a file.
type Follower struct {
	Path string

	file   os.FileInfo // as of the last call; nil before the first
	offset int64       // of the first byte that has not been returned
}

// Next returns the whole lines added since the last call, or the latest 4 MiB if there is more.
// It starts over when the file is replaced or truncated, after the rest of one that became NAME.1.
func (f *Follower) Next() ([]byte, error) {
	file, info, err := open(f.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var rest []byte
	replaced := f.file == nil || !os.SameFile(f.file, info)
	if replaced && info.Size() < maxFileBytes {
		rest = f.restOfRotated(maxFileBytes - info.Size())
	}
	if replaced || info.Size() < f.offset {
		f.offset = 0
	}
	f.file = info
	lines, err := f.readLines(file, info.Size(), maxFileBytes)
	return append(rest, lines...), err
}

// restOfRotated gives the unread lines of the file that was being followed, if that is now NAME.1.
func (f *Follower) restOfRotated(limit int64) []byte {
	file, info, err := open(f.Path + rotatedSuffix)
	if err != nil {
		return nil
	}
	defer file.Close()
	if f.file == nil || !os.SameFile(f.file, info) {
		return nil
	}
	lines, _ := f.readLines(file, info.Size(), limit) // the new file is worth reading without them
	return lines
}

// readLines reads on to the last line end of a file of that size, and skips what is over the limit.
func (f *Follower) readLines(file *os.File, size, limit int64) ([]byte, error) {
	f.offset = max(f.offset, size-limit)
	data, err := io.ReadAll(io.NewSectionReader(file, f.offset, max(0, size-f.offset)))
	data = data[:bytes.LastIndexByte(data, '\n')+1]
	f.offset += int64(len(data))
	return data, err
}

func open(path string) (*os.File, os.FileInfo, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}
