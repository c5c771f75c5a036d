package rollout

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpusoak/gpusoak/cmd/internal/parcel"
	"github.com/gpusoak/gpusoak/cmd/internal/version"
	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/plan"
	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/result"
)

// These names start with a dot, which no file in a parcel may do.
const (
	ownerFile   = ".run"
	receiptFile = ".receipt.json"
	arrivalsDir = ".arriving"
)

// Store is the fleet directory of one run, while it is being filled.
type Store struct {
	Dir  string // absolute
	lock *os.File
}

// receipt is kept with a record, for when its pod is gone.
type receipt struct {
	Job     string         `json:"job"`
	Final   bool           `json:"final"`
	Verdict result.Verdict `json:"verdict,omitempty"` // the node's own
	Reason  string         `json:"reason,omitempty"`

	recovered bool // from the node, after its pod was lost
}

// excuseFinished lets a recovered record pass if its soak had ended before its pod was lost.
// The node's own verdict went with the pod, so the record must be from this build.
func (r *receipt) excuseFinished(run string) {
	judged, err := harness.Judge(run, harness.JudgeOptions{})
	if err == nil && judged.Complete && judged.Run.Gpusoak == version.String() {
		r.Reason = ""
	}
}

// crossCheck keeps a record from passing here if it did not pass on its node. That
// could happen when the image has checks that this build lacks.
func (r *receipt) crossCheck(run string) {
	if r.Reason != "" || r.Verdict == result.Pass {
		return
	}
	if judged, err := harness.Judge(run, harness.JudgeOptions{}); err == nil && judged.Verdict == result.Pass {
		r.Reason = fmt.Sprintf("its own verdict was %s, by gpusoak %s, where this plugin finds a pass: "+
			"use a plugin of that version", r.Verdict, judged.Run.Gpusoak)
	}
}

// OpenStore takes a directory that is new, empty, or this run's already.
func OpenStore(dir string, p *plan.Plan) (_ *Store, err error) {
	s := &Store{}
	s.Dir, err = filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o755)
	}
	if err == nil {
		s.lock, err = os.Open(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("make the fleet directory (--out names another place): %w", err)
	}
	if err := s.claim(dir,
		fmt.Sprintf("%s/%s %s\n", p.Namespace, p.Name, p.Created.UTC().Format(time.RFC3339Nano))); err != nil {
		s.lock.Close()
		return nil, err
	}
	return s, nil
}

func (s *Store) claim(dir, run string) error {
	// A file system without locks is no reason to refuse.
	if errors.Is(unix.Flock(int(s.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
		return fmt.Errorf(
			"directory %s is being filled by another kubectl gpusoak: wait for it, or name another with --out", dir)
	}
	if owner, _ := os.ReadFile(filepath.Join(dir, ownerFile)); string(owner) == run {
		return os.RemoveAll(filepath.Join(dir, arrivalsDir))
	}
	if names, _ := s.lock.Readdirnames(1); len(names) > 0 {
		return fmt.Errorf("directory %s is not empty, and not this run's: name a new or empty one with --out", dir)
	}
	return os.WriteFile(filepath.Join(dir, ownerFile), []byte(run), 0o644)
}

// Close lets others use the directory. One that got nothing is left empty.
func (s *Store) Close() {
	os.Remove(filepath.Join(s.Dir, arrivalsDir))
	if entries, _ := os.ReadDir(s.Dir); len(entries) == 1 {
		os.Remove(filepath.Join(s.Dir, ownerFile))
	}
	s.lock.Close()
}

// place is where a fleet directory has a node's run.
func (s *Store) place(node string) string { return filepath.Join(s.Dir, "nodes", node) }

// final finds the whole record of a Job at a path, in this directory or another.
func (s *Store) final(path, job string) (_, reason string, ok bool) {
	if !filepath.IsAbs(path) {
		return "", "", false
	}
	var r receipt
	data, _ := os.ReadFile(filepath.Join(path, receiptFile))
	ok = json.Unmarshal(data, &r) == nil && r.Final && r.Job == job
	return path, r.Reason, ok
}

// partial is the path of what was fetched while a node still ran, or empty.
func (s *Store) partial(node string) string {
	if _, err := os.Stat(s.place(node)); err != nil {
		return ""
	}
	return s.place(node)
}

// put replaces a node's record only with one that arrived whole. The path is
// empty for a parcel with no files.
func (s *Store) put(node string, from io.Reader, r *receipt) (path string, err error) {
	path = s.place(node)
	arrival := filepath.Join(s.Dir, arrivalsDir, node)
	if err := errors.Join(os.MkdirAll(arrival, 0o755), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return "", err
	}
	defer os.RemoveAll(arrival)
	if files, err := parcel.Unpack(from, arrival); err != nil || files == 0 {
		return "", err
	}
	if r.recovered {
		r.excuseFinished(arrival)
	} else {
		r.crossCheck(arrival)
	}
	data, err := json.Marshal(r)
	if err == nil {
		err = os.WriteFile(filepath.Join(arrival, receiptFile), data, 0o644)
	}
	if err == nil {
		err = errors.Join(flush(filepath.Join(arrival, receiptFile)), os.RemoveAll(path))
	}
	if err == nil {
		err = os.Rename(arrival, path)
	}
	if err != nil {
		return "", err
	}
	_ = errors.Join(flush(path), flush(filepath.Dir(path))) // not every file system can sync a directory
	return path, nil
}

func flush(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
