package symbols

import (
	"bytes"
	"debug/elf"
	"fmt"
	"hash/crc32"
	"io"
	"path"

	"golang.org/x/sys/unix"
)

// debugDir is where distributions install the debugging information that they strip from a file.
const debugDir = "/usr/lib/debug"

// loadDebugFile looks in the places that gdb does: by the build ID, and then by the name in .gnu_debuglink.
func (m *Module) loadDebugFile(binary *elf.File, open Opener) {
	const noteHeader, checksumSize = 16, 4
	if note := sectionData(binary, ".note.gnu.build-id"); len(note) > noteHeader+1 {
		id := note[noteHeader:]
		m.tryDebugFile(open, fmt.Sprintf("%s/.build-id/%x/%x.debug", debugDir, id[:1], id[1:]), nil)
	}
	link := sectionData(binary, ".gnu_debuglink")
	if len(link) <= checksumSize {
		return
	}
	dir := path.Dir(m.path)
	for _, place := range []string{dir, dir + "/.debug", debugDir + dir} {
		if m.debug == nil {
			m.tryDebugFile(open, path.Join(place, unix.ByteSliceToString(link)), link[len(link)-checksumSize:])
		}
	}
}

// tryDebugFile leaves out a file of another build, if there is a checksum to tell that by.
func (m *Module) tryDebugFile(open Opener, name string, checksum []byte) {
	file, err := open(name)
	if err != nil {
		return
	}
	defer file.Close()
	debugging, err := elf.NewFile(file)
	if err != nil {
		return
	}
	if checksum != nil {
		sum := crc32.NewIEEE()
		_, _ = io.Copy(sum, file) // the sum is then wrong
		found := make([]byte, len(checksum))
		debugging.ByteOrder.PutUint32(found, sum.Sum32())
		if !bytes.Equal(found, checksum) {
			return
		}
	}
	m.loadDebugging(debugging)
}

// sectionData is nil for a section that is missing or cannot be read.
func sectionData(binary *elf.File, name string) []byte {
	section := binary.Section(name)
	if section == nil {
		return nil
	}
	data, _ := section.Data()
	return data
}
