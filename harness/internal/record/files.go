package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"
)

const (
	segmentPattern   = "rows-%06d.jsonl"
	compressedSuffix = ".zst"
	partialSuffix    = ".partial"
	// compressionWindow is small because rows resemble their neighbours, and
	// the compressor's memory adds to that of a long run.
	compressionWindow = 256 << 10
)

func segmentPath(dir string, number int) string {
	return filepath.Join(dir, fmt.Sprintf(segmentPattern, number))
}

// segmentNumber reads the name of a segment, compressed or not.
func segmentNumber(name string) (number int, isSegment bool) {
	_, err := fmt.Sscanf(name, segmentPattern, &number)
	return number, err == nil
}

// WriteFile replaces path with data, so that a reader sees all of it or none.
func WriteFile(path string, data []byte) error {
	return replace(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

func writeJSON[T Header | End](path string, value T) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return WriteFile(path, append(data, '\n'))
}

// replace fills a temporary file, syncs it and renames it to path.
func replace(path string, fill func(io.Writer) error) error {
	partial := path + partialSuffix
	file, err := os.Create(partial)
	if err != nil {
		return err
	}
	if err := errors.Join(fill(file), file.Sync(), file.Close()); err != nil {
		os.Remove(partial)
		return err
	}
	if err := os.Rename(partial, path); err != nil {
		return err
	}
	syncDir(filepath.Dir(path))
	return nil
}

// syncDir makes new names survive a power cut, on file systems that can be asked to.
func syncDir(path string) {
	if dir, err := os.Open(path); err == nil {
		_ = dir.Sync()
		dir.Close()
	}
}

// compress replaces a plain segment by its compressed form.
func compress(path string) error {
	plain, err := os.Open(path)
	if err != nil {
		return err
	}
	defer plain.Close()
	err = replace(path+compressedSuffix, func(w io.Writer) error {
		compressor, err := zstd.NewWriter(w,
			zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(compressionWindow), zstd.WithLowerEncoderMem(true))
		if err != nil {
			return err
		}
		_, err = io.Copy(compressor, plain)
		return errors.Join(err, compressor.Close())
	})
	if err != nil {
		return err
	}
	return os.Remove(path)
}
