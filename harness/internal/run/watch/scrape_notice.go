package watch

import (
	"errors"
	"fmt"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/run/scrape"
)

// pageStartTime is how long an agent gets to start serving its page before the user is told that it has not.
const pageStartTime = 30 * time.Second

// firstPage tells the user, once, of a page that has never been read, so that a long run is not wasted on it.
type firstPage struct {
	watcher *Watcher
	agent   string
	since   time.Time
	// settled is set once a page has been read, or the user has been told.
	settled bool
}

// add takes why a page could not be had or parsed, or nil.
func (p *firstPage) add(err error) {
	if err == nil {
		p.settled = true
	}
	_, needsSetting := errors.AsType[*scrape.SettingError](err)
	config := &p.watcher.config
	if p.settled || config.Notice == nil || !needsSetting && time.Since(p.since) < pageStartTime {
		return
	}
	p.settled = true
	config.Notice(config.Secrets.Mask(fmt.Sprintf("%s cannot pass until its page can be read: %v", p.agent, err)))
}
