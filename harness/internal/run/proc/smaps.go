package proc

import (
	"bufio"
	"bytes"
	"errors"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// LargestWalkedKiB bounds the stall that reading smaps or smaps_rollup can cause: the
// kernel walks a mapping's pages under the process's lock, at about 23 ms a GiB, and
// cannot be interrupted within one mapping. Callers leave a larger process alone.
const LargestWalkedKiB = 2 << 20

// ErrDeadline says that a reading was given up because it took too long.
var ErrDeadline = errors.New("it would take too long")

// Mapping is one region of a process's address space.
type Mapping struct {
	Address uint64
	Name    string // a path, a name in brackets, or empty for anonymous memory
	Bytes   int64  // resident or in swap
	Private int64  // the part of Bytes that no file backs
	File    FileID
	// Share is its resident bytes, with each page divided among the processes that map it.
	Share int64
}

// Mappings reads smaps until the deadline. The kernel holds the process's
// address-space lock while it fills each read, so reads are kept small.
func (f FS) Mappings(pid int, deadline time.Time, visit func(Mapping)) error {
	file, err := f.File(pid, "smaps")
	if err != nil {
		return err
	}
	defer file.Close()
	var current *Mapping
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		key, rest, _ := bytes.Cut(lines.Bytes(), []byte(" "))
		if !bytes.HasSuffix(key, []byte(":")) {
			if current != nil {
				visit(*current)
			}
			if time.Now().After(deadline) {
				return ErrDeadline
			}
			current = parseMappingHead(lines.Text())
			continue
		}
		if current == nil {
			continue
		}
		size := number(rest) << 10
		switch string(key) {
		case "Rss:":
			current.Bytes += size
		case "Pss:":
			current.Share += size
		case "Anonymous:":
			current.Private += size
		case "Swap:":
			current.Bytes += size
			current.Private += size
		}
	}
	if current != nil {
		visit(*current)
	}
	return asGone(lines.Err())
}

func parseMappingHead(line string) *Mapping {
	from, _, _ := strings.Cut(line, "-")
	address, _ := strconv.ParseUint(from, 16, 64)
	mapping := &Mapping{Address: address}
	if parts := strings.SplitN(line, " ", 6); len(parts) == 6 {
		mapping.Name = strings.TrimSpace(parts[5])
		mapping.File = parseFileID(parts[3], parts[4])
		if strings.HasPrefix(mapping.Name, "/SYSV") {
			mapping.File.Device = segmentDevice
		}
	}
	return mapping
}

// parseFileID takes a device as MAJOR:MINOR in hexadecimal.
func parseFileID(device, inode string) FileID {
	majorText, minorText, _ := strings.Cut(device, ":")
	major, _ := strconv.ParseUint(majorText, 16, 32)
	minor, _ := strconv.ParseUint(minorText, 16, 32)
	id := FileID{Device: unix.Mkdev(uint32(major), uint32(minor))}
	id.Inode, _ = strconv.ParseUint(inode, 10, 64)
	return id
}
