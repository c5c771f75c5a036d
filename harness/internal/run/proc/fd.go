package proc

import (
	"errors"
	"os"
	"time"
)

// Descriptors visits what each of a process's descriptors points to, until the deadline.
func (f FS) Descriptors(pid int, deadline time.Time, visit func(target string)) error {
	dir := f.path(pid, "fd")
	names, err := readNames(dir)
	if err != nil {
		return asGone(err)
	}
	for _, name := range names {
		if time.Now().After(deadline) {
			return ErrDeadline
		}
		target, err := os.Readlink(dir + "/" + name)
		if errors.Is(err, os.ErrPermission) {
			return err
		}
		if err == nil {
			visit(target)
		}
	}
	return nil
}
