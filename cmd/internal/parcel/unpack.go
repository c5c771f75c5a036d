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

// A month of the heaviest built-in is a small part of these.
const (
	mostBytes   = 8 << 30
	mostFiles   = 50_000
	longestName = 300
	deepest     = 2
)

// ErrDamaged is in the error for a parcel that is at fault. Any other error is
// that of the directory that it was to go to.
var ErrDamaged = errors.New("the record arrived damaged")

func damaged(format string, name string) error {
	return fmt.Errorf("%w: "+format, ErrDamaged, name)
}

// Unpack checks a parcel, which is not trusted, and writes its files and their
// checksums to an empty directory. It gives the count of files. After an error
// the directory holds a part, which the caller must drop.
func Unpack(from io.Reader, dir string) (files int, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return 0, err
	}
	defer root.Close()
	archive := tar.NewReader(from)
	var sums strings.Builder
	seen := map[string]bool{} // true for a file, false for a folder
	for room := int64(mostBytes); ; files++ {
		entry, err := archive.Next()
		if err != nil {
			return 0, damaged("it ends before its checksums (%s)", err.Error())
		}
		if entry.Name == sumsFile {
			given, _ := io.ReadAll(io.LimitReader(archive, int64(sums.Len())+1)) // what is cut short does not match
			if string(given) != sums.String() {
				return 0, damaged("its files do not match its %s", sumsFile)
			}
			return files, writeFile(root, sumsFile, strings.NewReader(sums.String()))
		}
		if room -= entry.Size; room < 0 || files == mostFiles {
			return 0, damaged("it is larger than %s", fmt.Sprintf("%d GiB or %d files", mostBytes>>30, mostFiles))
		}
		if !claim(seen, entry) {
			return 0, damaged("%q is no file of a record", entry.Name[:min(len(entry.Name), longestName)])
		}
		hash := sha256.New()
		if err := writeFile(root, entry.Name, io.TeeReader(blamed{archive}, hash)); err != nil {
			return 0, err
		}
		sums.WriteString(sumLine(hash.Sum(nil), entry.Name))
	}
}

// claim takes only a plain file with a plain name that clashes with no other.
func claim(seen map[string]bool, entry *tar.Header) bool {
	name, parts := entry.Name, strings.Split(entry.Name, "/")
	_, taken := seen[name]
	if entry.Typeflag != tar.TypeReg || !fs.ValidPath(name) || taken || len(parts) > deepest || seen[parts[0]] || !carried(parts[0]) {
		return false
	}
	for _, part := range parts {
		const nameMax = 255
		if part[0] == '.' || len(part) > nameMax || strings.ContainsFunc(part, func(r rune) bool { return r == '\\' || !unicode.IsPrint(r) }) {
			return false
		}
	}
	seen[parts[0]] = false
	seen[name] = true
	return true
}

// blamed marks its errors as the parcel's, to tell them from a full disk's.
type blamed struct{ io.Reader }

func (b blamed) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged("it is cut short (%s)", err.Error())
	}
	return n, err
}

// writeFile syncs, as the pod's copy may be dropped as soon as this one is whole.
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
