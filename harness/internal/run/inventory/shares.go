package inventory

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	// mostInDirectory is how many files of one directory go by their own names. More go by the directory's.
	mostInDirectory = 4
	// mostNames bounds a row. The smallest files are summed under otherFiles.
	mostNames  = 8
	otherFiles = "other files"
)

// shares sums the files by name, the largest first.
func (set *fileSet) shares(mask func(string) string) (memory, disk []record.Share) {
	if len(set.byID) == 0 {
		return nil, nil
	}
	return set.sharesOf(true, mask), set.sharesOf(false, mask)
}

func (set *fileSet) sharesOf(inMemory bool, mask func(string) string) []record.Share {
	inDirectory := map[string]int{}
	for _, file := range set.byID {
		if file.InMemory == inMemory {
			inDirectory[file.directory()]++
		}
	}
	sums := map[string]int64{}
	for _, file := range set.byID {
		if file.InMemory != inMemory || file.bytes() == 0 {
			continue
		}
		name := file.Name
		if directory := file.directory(); inDirectory[directory] > mostInDirectory && file.hasPath() {
			name = "files in " + directory
		}
		sums[name] += file.bytes()
	}
	var shares []record.Share
	for name, amount := range sums {
		shares = append(shares, record.Share{Name: name, Amount: amount})
	}
	slices.SortFunc(shares, func(a, b record.Share) int {
		return cmp.Or(cmp.Compare(b.Amount, a.Amount), cmp.Compare(a.Name, b.Name))
	})
	var others int64
	for len(shares) > mostNames {
		others += shares[len(shares)-1].Amount
		shares = shares[:len(shares)-1]
	}
	for i := range shares {
		shares[i].Name = set.masked(shares[i].Name, mask)
	}
	if others > 0 {
		shares = append(shares, record.Share{Name: otherFiles, Amount: others})
	}
	return shares
}

// masked remembers its answers, as masking costs more than measuring a file does.
func (set *fileSet) masked(name string, mask func(string) string) string {
	const mostRemembered = 4 * mostNames
	if set.maskedNames == nil || len(set.maskedNames) > mostRemembered {
		set.maskedNames = map[string]string{}
	}
	if _, known := set.maskedNames[name]; !known {
		set.maskedNames[name] = mask(name)
	}
	return set.maskedNames[name]
}

func (f *trackedFile) hasPath() bool { return strings.HasPrefix(f.Name, "/") }

func (f *trackedFile) directory() string { return path.Dir(f.Name) }

// tmpfsBytes sums the files in memory that a mounted file system has.
func (set *fileSet) tmpfsBytes() (total int64) {
	for _, file := range set.byID {
		if file.InMemory && file.hasPath() {
			total += file.Bytes
		}
	}
	return total
}
