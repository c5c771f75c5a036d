package record

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// Begun reports whether dir holds a run, whether or not that can be read.
func Begun(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, HeaderFile))
	return err == nil
}

// ClearUnbegun empties the directory of a run that was killed in Begin, before it had a header
// or a row. It leaves alone one that has anything else, such as a scenario.yaml of the user's own.
func ClearUnbegun(dir string, scenario []byte) error {
	lock, err := lockRun(dir)
	if err != nil {
		return nil //nolint:nilerr // there is nothing to clear, or Claim says why it cannot be had
	}
	defer lock.Close()
	segment := fmt.Sprintf(segmentPattern, 1)
	ours := []string{ScenarioFile + partialSuffix, HeaderFile + partialSuffix}
	info, err := os.Stat(filepath.Join(dir, segment))
	hasEmptySegment := err == nil && info.Size() == 0
	stored, _ := readSmall(directory(dir), ScenarioFile)
	if hasEmptySegment {
		ours = append(ours, segment)
	}
	if hasEmptySegment || bytes.Equal(stored, scenario) {
		ours = append(ours, ScenarioFile)
	}
	names := directory(dir).Names()
	if slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(ours, name) }) {
		return nil
	}
	// The segment goes last, as it shows whose the scenario is.
	var failed error
	for _, name := range slices.Backward(names) {
		failed = errors.Join(failed, os.Remove(filepath.Join(dir, name)))
	}
	return failed
}
