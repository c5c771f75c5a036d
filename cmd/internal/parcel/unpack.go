package parcel

import (
	"archive/tar"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"unicode"
)

// Limits on a parcel. A month of the heaviest built-in scenario stays far below them.
const (
	maxBytes = 8 << 30
	maxFiles = 50_000
	maxDepth = 2   // parts of a path, as in logs/agent.log
	maxName  = 255 // bytes in each part, which is as many as file systems allow
)

// maxQuoted is the most bytes of a bad path that an error shows.
const maxQuoted = 300

// ErrDamaged is wrapped by every error that is the parcel's fault. Any other error
// from Unpack is about the directory that it writes to.
var ErrDamaged = errors.New("the record arrived damaged")

func damaged(reason string) error { return fmt.Errorf("%w: %s", ErrDamaged, reason) }

// Unpack checks a parcel, which is not trusted, and writes its files and their
// checksums to an empty directory. It gives the count of files. After an error
// the directory may hold some of the files, and the caller must remove it.
func Unpack(from io.Reader, dir string) (files int, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return 0, err
	}
	defer root.Close()
	archive := tar.NewReader(from)
	var sums strings.Builder
	taken := takenPaths{}
	bytesLeft := int64(maxBytes)
	for {
		entry, err := archive.Next()
		if err != nil {
			return 0, damaged(fmt.Sprintf("it ends before its checksums (%v)", err))
		}
		if entry.Name == sumsFile {
			// A read that fails leaves the list short, and so is caught as a mismatch.
			given, _ := io.ReadAll(io.LimitReader(archive, int64(sums.Len())+1))
			if string(given) != sums.String() {
				return 0, damaged("its files do not match its " + sumsFile)
			}
			return files, writeFile(root, sumsFile, strings.NewReader(sums.String()))
		}
		bytesLeft -= entry.Size
		if bytesLeft < 0 || files == maxFiles {
			return 0, damaged(fmt.Sprintf("it is larger than %d GiB or %d files", maxBytes>>30, maxFiles))
		}
		if entry.Typeflag != tar.TypeReg || !isPlainPath(entry.Name) || !taken.take(entry.Name) {
			shown := entry.Name[:min(len(entry.Name), maxQuoted)]
			return 0, damaged(fmt.Sprintf("%q is no file of a record", shown))
		}
		hash := sha256.New()
		if err := writeFile(root, entry.Name, io.TeeReader(parcelReader{archive}, hash)); err != nil {
			return 0, err
		}
		sums.WriteString(sumLine(hash.Sum(nil), entry.Name))
		files++
	}
}

// isPlainPath reports whether a record could have a file at this path: one that is
// relative, shallow, printable, not hidden and not a report's.
func isPlainPath(name string) bool {
	parts := strings.Split(name, "/")
	if !fs.ValidPath(name) || len(parts) > maxDepth || !isRecordFile(parts[0]) {
		return false
	}
	isOdd := func(r rune) bool { return r == '\\' || !unicode.IsPrint(r) }
	for _, part := range parts {
		if part[0] == '.' || len(part) > maxName || strings.ContainsFunc(part, isOdd) {
			return false
		}
	}
	return true
}

// takenPaths holds the paths that are in use: true for a file, false for a folder.
type takenPaths map[string]bool

// take adds a file. It reports false if the path is in use, or if its folder is a file.
func (t takenPaths) take(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	_, inUse := t[name]
	if inUse || t[top] {
		return false
	}
	t[top] = false
	t[name] = true
	return true
}

// parcelReader wraps its errors in ErrDamaged, so that a copy that fails in reading
// the parcel can be told from one that fails in writing to the disk.
type parcelReader struct{ io.Reader }

func (r parcelReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(fmt.Sprintf("it is cut short (%v)", err))
	}
	return n, err
}

// writeFile syncs the file to disk, since the pod's copy may be deleted as soon as Unpack returns.
func writeFile(root *os.Root, name string, from io.Reader) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, from)
	return errors.Join(err, file.Sync(), file.Close())
}
