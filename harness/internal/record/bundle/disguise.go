package bundle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/redact"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/scenarios"
)

const (
	// mostRemembered bounds the memory that saves work on repeated text.
	mostRemembered = 4096
	// mostListed keeps each line of the account short.
	mostListed = 8
)

// The kinds of alias.
const (
	hostKind = "host"
	userKind = "user"
	gpuKind  = "GPU"
)

// alias is what stands for one host, user or GPU.
type alias struct {
	kind, real, shown string
	used              bool
}

func (a *alias) use() string {
	a.used = true
	return a.shown
}

// span is a part of a text to replace: by an alias, or by stars if it has none.
type span struct {
	from, to int
	alias    *alias
}

// disguise first learns what a run's text gives away, and then replaces it.
type disguise struct {
	node      *alias // nil when the node's name says nothing
	aliases   []*alias
	numbered  map[string]int        // aliases so far, by kind
	spellings map[string][]spelling // of hosts and users, by their first word
	gpus      map[string]*alias     // by UUID, in lower case and without GPU-
	secrets   map[string][]string   // by their first bytes
	masked    bool

	names  map[string]string // identities, to their disguises
	taken  map[string]bool   // those disguises
	seen   map[string]bool
	recent map[string]string
}

func newDisguise(node result.Node) *disguise {
	d := &disguise{
		numbered: map[string]int{}, spellings: map[string][]spelling{}, gpus: map[string]*alias{}, secrets: map[string][]string{},
		names: map[string]string{}, taken: map[string]bool{}, seen: map[string]bool{}, recent: map[string]string{},
	}
	d.node = d.addMachine(node.Host)
	d.addGPUs(node.GPUs)
	return d
}

// learnText takes in what a text gives away. In a command line, whatever
// follows the name of a secret is one; in a log, it may be prose.
func (d *disguise) learnText(text string, isCommand bool) {
	if isCommand {
		if d.seen[text] {
			return
		}
		if len(d.seen) >= mostRemembered {
			clear(d.seen)
		}
		d.seen[text] = true
	}
	d.learnNames(text, isCommand)
	for _, s := range credentials(text) {
		d.addCredential(text[s.from:s.to], isCommand)
	}
}

// text finds everything before it replaces anything, so that no alias is
// taken for a name in its turn.
func (d *disguise) text(text string) string {
	spans := slices.Concat(credentials(text), d.findSecrets(text), d.findGPUs(text), d.findNames(text))
	if len(spans) == 0 {
		return text
	}
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(b.to, a.to)) })
	var out strings.Builder
	done := 0
	for _, s := range spans {
		if s.to <= done {
			continue
		}
		out.WriteString(text[done:max(done, s.from)])
		if done = s.to; s.alias != nil {
			out.WriteString(s.alias.use())
			continue
		}
		out.WriteString(redact.Hidden)
		d.masked = d.masked || text[s.from:s.to] != redact.Hidden
	}
	return out.String() + text[done:]
}

// remembered is text for short strings that come again and again.
func (d *disguise) remembered(text string) string {
	changed, known := d.recent[text]
	if !known {
		if len(d.recent) >= mostRemembered {
			clear(d.recent)
		}
		changed = d.text(text)
		d.recent[text] = changed
	}
	return changed
}

// name is text that never gives two names the same disguise.
func (d *disguise) name(name string) string {
	if known, ok := d.names[name]; ok {
		return known
	}
	changed := name
	if !ownName(name) {
		changed = d.text(name)
	}
	for base, n := changed, 2; d.taken[changed]; n++ {
		changed = fmt.Sprintf("%s-%d", base, n)
	}
	d.names[name], d.taken[changed] = changed, true
	return changed
}

// ownName reports whether gpusoak itself gives this name to a vantage, a
// finding's subject, a network or a scenario. Such a name gives nothing away.
func ownName(name string) bool {
	if vantage, ok := strings.CutPrefix(name, "NVML ("); ok {
		name = strings.TrimSuffix(vantage, " observer)")
	}
	name = strings.TrimPrefix(name, "cap in ")
	own := []string{record.Host, record.Inside, record.Neighbour, "run", "job", "node", "driver", "unowned memory", "none", "watch", "demo"}
	return slices.Contains(own, name) || slices.Contains(scenarios.Names(), name)
}

// account says what was replaced.
func (d *disguise) account() (notes []string) {
	for _, kind := range []struct{ key, noun string }{{hostKind, "host name"}, {userKind, "user name"}, {gpuKind, "GPU UUID"}} {
		var pairs []string
		for _, a := range d.aliases {
			if a.kind == kind.key && a.used {
				pairs = append(pairs, a.real+" by "+a.shown)
			}
		}
		if len(pairs) > 0 {
			notes = append(notes, fmt.Sprintf("replaced %s: %s", words.Count(len(pairs), kind.noun), words.Some(pairs, mostListed)))
		}
	}
	if d.masked {
		return append(notes, "masked secrets with "+redact.Hidden)
	}
	return append(notes, "found no secret to mask")
}
