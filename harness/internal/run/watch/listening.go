package watch

import (
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
)

// MayListenOn reports false only if every process of the agents could be read, and none listens on the TCP port.
func (w *Watcher) MayListenOn(port int) bool {
	trees := make([]census, len(w.agents))
	w.takeCensus(trees)
	deadline := time.Now().Add(detailTimeout)
	for _, tree := range trees {
		for _, pid := range tree.pids {
			sockets, err := proc.Listeners(w.edges.Proc, pid, port)
			found := false
			if err == nil {
				err = w.edges.Proc.Descriptors(pid, deadline, func(target string) {
					found = found || slices.Contains(sockets, target)
				})
			}
			if found || err != nil {
				return true
			}
		}
	}
	return false
}
