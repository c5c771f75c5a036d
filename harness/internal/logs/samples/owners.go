package samples

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
)

// An owner is a subject as a log's counters give it: by their rows, by a name in
// their header as in api_requests, or by their labels.
type owner struct {
	row, subject string
}

// labelled is the counters of an owner that have one identity.
type labelled struct {
	identity column.Identity
	counters []*Counter
}

// owners finds the counters of each series.
type owners struct {
	counters map[owner][]*labelled
	// oneIdentity is set when all series have the same labels, so that a counter with none can only be theirs.
	oneIdentity bool
}

func newOwners(counters []*Counter, chains []chain) *owners {
	o := &owners{counters: map[owner][]*labelled{}, oneIdentity: true}
	subjects := map[string]bool{}
	for _, lives := range chains {
		subjects[column.Normalize(lives[0].described().Subject)] = true
		if lives[0].described().Identity != chains[0][0].described().Identity {
			o.oneIdentity = false
		}
	}
	type key struct {
		owner
		identity column.Identity
	}
	keys := make([]key, len(counters))
	bySubject := map[catalog.TriggerName]bool{}
	for i, counter := range counters {
		keys[i] = key{owner{counter.row, subjectIn(counter.column, subjects)}, counter.column.Identity}
		if keys[i].subject != "" {
			bySubject[counter.column.Events.Name] = true
		}
	}
	groups := map[key]*labelled{}
	for i, counter := range counters {
		k := keys[i]
		// Beside api_requests, web_requests is of a subject that has no series here, and not of all.
		events := counter.column.Events
		if k.subject == "" && bySubject[events.Name] && events.LongName != events.Name {
			continue
		}
		if groups[k] == nil {
			groups[k] = &labelled{identity: k.identity}
			o.counters[k.owner] = append(o.counters[k.owner], groups[k])
		}
		groups[k].counters = append(groups[k].counters, counter)
	}
	return o
}

// described returns the column that says whose a track is.
func (t *Track) described() *column.Column {
	return cmp.Or(t.Legend, t.Column)
}

// subjectIn returns the longest of the subjects that a counter's header starts or ends with, or none.
func subjectIn(col *column.Column, subjects map[string]bool) string {
	if col.Identity != (column.Identity{}) {
		return ""
	}
	const mostWords = 12 // of a subject, to bound the work on a long header
	words := strings.Split(column.Normalize(col.Header), "_")
	for n := min(len(words)-1, mostWords); n > 0; n-- {
		for _, part := range [][]string{words[:n], words[len(words)-n:]} {
			if subject := strings.Join(part, "_"); subjects[subject] {
				return subject
			}
		}
	}
	return ""
}

// of returns the counters of all lives of a series.
func (o *owners) of(lives chain) []*Counter {
	var found []*Counter
	seen := map[*labelled]bool{}
	for _, t := range lives {
		groups := o.counters[owner{row: t.Row}]
		if subject := column.Normalize(t.described().Subject); subject != "" {
			groups = slices.Concat(o.counters[owner{t.Row, subject}], groups)
		}
		for _, group := range groups {
			same, different := t.described().Identity.Compare(&group.identity)
			if (same || o.oneIdentity && !different) && !seen[group] {
				seen[group] = true
				found = append(found, group.counters...)
			}
		}
	}
	return found
}
