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

// Next returns the whole lines added since the last call, or the latest 4 MiB if
// there is more. It starts over when the file is replaced or truncated.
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
	replaced := f.file == nil || !os.SameFile(f.file, info)
	if replaced || info.Size() < f.offset {
		f.offset = 0
	}
	f.file = info
	f.offset = max(f.offset, info.Size()-maxFileBytes)
	data, err := io.ReadAll(io.NewSectionReader(file, f.offset, info.Size()-f.offset))
	data = data[:bytes.LastIndexByte(data, '\n')+1]
	f.offset += int64(len(data))
	return data, err
}
