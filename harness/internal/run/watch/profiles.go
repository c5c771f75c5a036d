package watch

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/program"
	"github.com/gpusoak/gpusoak/harness/internal/run/scrape"
)

// heapProfile is a Go heap profile, and when it was taken.
type heapProfile struct {
	raw []byte
	at  time.Time
}

// lifeProfiles are the heap profiles of one life.
type lifeProfiles struct {
	taken record.Baselines[heapProfile]
	// saved is set once the agent's current pair of files is of this life.
	saved bool
}

// takeProfile gives the bytes in use by allocating function, even if the profile could not be saved.
func (w *Watcher) takeProfile(ctx context.Context, a *agent, row *record.Detail) (map[string]int64, error) {
	client, err := w.edges.NewClient(scrape.ProfileTarget(a.spec))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	heap, err := client.Heap(ctx, a.pod.address(a.spec.Pprof))
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(w.config.Dir, record.ProfileDir)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return heap.Functions, err
	}
	files := profileFiles(filepath.Join(dir, program.FileName(a.name)))
	return heap.Functions, a.details.life.profiles.add(files, row, heapProfile{raw: heap.Raw, at: time.Now()})
}

// add saves the life's baseline and its latest profile. An earlier life's pair stays in place until this one has two.
func (p *lifeProfiles) add(files profileFiles, row *record.Detail, latest heapProfile) error {
	p.taken.Add(row, latest)
	first, last, isPair := p.taken.Pair()
	early, late := files.paths(0)
	_, hasPair := files.span(0)
	if !isPair {
		if hasPair {
			return nil
		}
		return latest.write(early)
	}
	if hasPair && !p.saved {
		if err := files.setAside(); err != nil {
			return err
		}
	}
	p.saved = true
	return errors.Join(first.Value.write(early), last.Value.write(late))
}

// write dates the file, so that a resumed run can tell how long a pair spans.
func (p heapProfile) write(path string) error {
	if err := record.WriteFile(path, p.raw); err != nil {
		return err
	}
	return os.Chtimes(path, p.at, p.at)
}

// profileFiles is the path of an agent's profiles, without their suffixes.
type profileFiles string

func (f profileFiles) paths(pair int) (early, late string) {
	early, late = record.ProfileSuffixes(pair)
	return string(f) + early, string(f) + late
}

// span is the time between the two profiles of a pair. It reports false if either is missing.
func (f profileFiles) span(pair int) (span time.Duration, found bool) {
	earlyPath, latePath := f.paths(pair)
	early, earlyErr := os.Stat(earlyPath)
	late, lateErr := os.Stat(latePath)
	if earlyErr != nil || lateErr != nil {
		return 0, false
	}
	return late.ModTime().Sub(early.ModTime()), true
}

// setAside gives the current pair a free number, or else that of the shortest
// pair. If it is itself the shortest, it is removed.
func (f profileFiles) setAside() error {
	target := 0
	shortest, _ := f.span(0)
	for pair := 1; pair <= record.EarlierProfiles; pair++ {
		span, found := f.span(pair)
		if !found {
			target = pair
			break
		}
		if span < shortest {
			target = pair
			shortest = span
		}
	}
	early, late := f.paths(0)
	if target == 0 {
		return os.Remove(late)
	}
	newEarly, newLate := f.paths(target)
	return errors.Join(os.Rename(late, newLate), os.Rename(early, newEarly))
}
