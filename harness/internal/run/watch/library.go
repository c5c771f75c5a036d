package watch

import (
	"context"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/agentlog"
)

// libraryEvery spaces the readings of the workers' output. A figure is dated by its reading, so this is short.
const libraryEvery = 250 * time.Millisecond

// followLibrary reads the figures that an injected library writes to the workers' output.
func (w *Watcher) followLibrary(ctx context.Context) error {
	figures, err := newFigures(w.config.Library)
	if err != nil || len(figures) == 0 {
		return err
	}
	log := agentlog.Follower{Path: w.config.WorkersLog}
	_, _ = log.Next() // lines from before a resumed run name other processes
	w.tasks.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(libraryEvery):
			}
			// There is no file until a worker prints. Without figures, the check says that it found none.
			text, _ := log.Next()
			for _, f := range figures {
				w.recordMatches(record.Library, f, false, text)
			}
		}
	})
	return nil
}
