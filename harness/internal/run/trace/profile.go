package trace

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/program"
)

// floorReadings is how many readings a floor is the least of, which leaves out garbage.
const floorReadings = 6

// floors are the least that a site held just after the warm-up, and lately.
type floors struct {
	early  int64
	recent [floorReadings]int64
}

// add takes a reading, and how many before it were after the warm-up.
func (f *floors) add(bytes int64, judged int) {
	copy(f.recent[:], f.recent[1:])
	f.recent[floorReadings-1] = bytes
	if judged < floorReadings {
		f.early = slices.Min(f.recent[floorReadings-1-judged:])
	}
}

func (f *floors) growth() int64 { return max(0, slices.Min(f.recent[:])-f.early) }

// writeProfile saves the sites for go tool pprof. It does so during the run too, in case that is killed.
func (s *session) writeProfile() {
	const shortestPause = 10 * time.Second
	s.profileDue = time.Now().Add(max(shortestPause, time.Since(s.began)/4))
	built := newProfile()
	for _, h := range s.liveHeaps() {
		for _, id := range slices.Sorted(maps.Keys(h.held)) {
			built.add(s.sites.site(id), h.held[id].Blocks, h.held[id].Bytes, h.floors[id].growth())
		}
	}
	// An agent that has ended keeps its last profile.
	if len(built.Sample) == 0 {
		return
	}
	dir := filepath.Join(s.config.Dir, record.ProfileDir)
	var packed bytes.Buffer
	err := errors.Join(built.Write(&packed), os.MkdirAll(dir, 0o755))
	if err == nil {
		err = record.WriteFile(filepath.Join(dir, program.FileName(s.spec.Name)+record.SitesSuffix), packed.Bytes())
	}
	if err != nil {
		s.say(record.ReadFailed, "its profile of sites could not be written: %v", err)
	}
}

// profileBuilder has one location for each frame, with no address, so that pprof does not symbolize them again.
type profileBuilder struct {
	*profile.Profile
	locations map[record.Frame]*profile.Location
}

func newProfile() profileBuilder {
	types := []*profile.ValueType{
		{Type: "inuse_objects", Unit: "count"},
		{Type: "inuse_space", Unit: "bytes"},
		{Type: "growth", Unit: "bytes"},
	}
	built := &profile.Profile{SampleType: types, DefaultSampleType: "growth", TimeNanos: time.Now().UnixNano()}
	built.Mapping = []*profile.Mapping{{ID: 1, HasFunctions: true, HasFilenames: true, HasLineNumbers: true}}
	return profileBuilder{Profile: built, locations: map[record.Frame]*profile.Location{}}
}

func (b profileBuilder) add(site record.Site, values ...int64) {
	sample := &profile.Sample{Value: values}
	for _, frame := range site.Stack {
		if b.locations[frame] == nil {
			id := uint64(len(b.Location) + 1)
			function := &profile.Function{ID: id, Name: frame.Name(), Filename: cmp.Or(frame.File, frame.Module)}
			line := profile.Line{Function: function, Line: int64(frame.Line)}
			b.locations[frame] = &profile.Location{ID: id, Mapping: b.Mapping[0], Line: []profile.Line{line}}
			b.Function = append(b.Function, function)
			b.Location = append(b.Location, b.locations[frame])
		}
		sample.Location = append(sample.Location, b.locations[frame])
	}
	b.Sample = append(b.Sample, sample)
}
