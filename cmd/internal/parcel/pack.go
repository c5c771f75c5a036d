// Package parcel carries a run directory from a pod to the plugin: a tar stream
// of its files, which ends with their checksums. Reports are left out, since
// the receiver makes its own from the record.
package parcel

import (
	"archive/tar"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/gpusoak/gpusoak/cmd/internal/saved"
)

// The hidden commands of gpusoak that a pod runs, as its image has no shell and no tar.
const (
	HoldCommand = "__hold"
	SendCommand = "__send"
)

// sumsFile holds the checksums, in the format of sha256sum.
const sumsFile = "SHA256SUMS"

// isRecordFile reports whether a file of a run directory belongs in a parcel.
func isRecordFile(name string) bool {
	_, isReport := saved.Formats[name]
	return !isReport && name != sumsFile && !strings.HasSuffix(name, saved.PartialSuffix)
}

func sumLine(sum []byte, name string) string { return fmt.Sprintf("%x  %s\n", sum, name) }

// Pack writes the run in dir, which may still be going. A run that never began
// gives a parcel with no files. It is an error if a file disappears meanwhile, as a
// segment does when it is compressed; the next try will find the compressed one.
func Pack(to io.Writer, dir string) error {
	var names []string
	run := os.DirFS(dir)
	// All files are listed before any is read. If end.json is among them, the run
	// has ended, and so the rows that are read after it are complete.
	err := fs.WalkDir(run, ".", func(name string, entry fs.DirEntry, err error) error {
		if name == "." && errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err == nil && entry.Type().IsRegular() && isRecordFile(name) {
			names = append(names, name)
		}
		return err
	})
	if err != nil {
		return err
	}
	archive := tar.NewWriter(to)
	var sums strings.Builder
	for _, name := range names {
		sum, err := packFile(archive, run, name)
		if err != nil {
			return fmt.Errorf("pack %s: %w", name, err)
		}
		sums.WriteString(sumLine(sum, name))
	}
	header := &tar.Header{Name: sumsFile, Size: int64(sums.Len()), Mode: 0o644}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.WriteString(archive, sums.String())
	return errors.Join(err, archive.Close())
}

func packFile(archive *tar.Writer, run fs.FS, name string) (sum []byte, err error) {
	file, err := run.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if err := archive.WriteHeader(&tar.Header{Name: name, Size: info.Size(), Mode: 0o644}); err != nil {
		return nil, err
	}
	hash := sha256.New()
	_, err = io.CopyN(archive, io.TeeReader(file, hash), info.Size())
	return hash.Sum(nil), err
}
