package bundle

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/redact"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/scenarios"
)

const (
	// mostCached bounds the memory that saves anonymizing the same text again.
	mostCached = 4096
	// mostListed keeps each note on what was replaced to about one line.
	mostListed = 8
)

// fieldAnonymizer anonymizes the fields of a record by their roles, so that the
// record is judged the same afterwards. What is a name or a secret is for redact to say.
type fieldAnonymizer struct {
	*redact.Anonymizer
	names map[string]string // each identity, and what stands for it
	taken map[string]bool   // the values of names
	cache map[string]string
}

func newFieldAnonymizer(node result.Node) *fieldAnonymizer {
	var uuids []string
	for _, gpu := range node.GPUs {
		uuids = append(uuids, gpu.UUID)
	}
	return &fieldAnonymizer{
		Anonymizer: redact.NewAnonymizer(node.Host, uuids),
		names:      map[string]string{},
		taken:      map[string]bool{},
		cache:      map[string]string{},
	}
}

// learn is the rewriter of the first pass. It notes names and secrets, and changes nothing.
func (f *fieldAnonymizer) learn(r role, texts []string) []string {
	if r == command || r == rerun {
		f.LearnArguments(texts)
		return texts
	}
	for _, text := range texts {
		registry, _, hasPath := strings.Cut(text, "/")
		switch {
		case r == account:
			for name := range strings.SplitSeq(text, ":") {
				f.AddUser(name)
			}
		case r == host:
			f.AddHost(text)
		case r == code:
			directory, _ := path.Split(text)
			f.LearnCommand(directory)
		case r == image && hasPath && strings.Contains(registry, "."):
			f.AddHost(registry)
		default:
			f.LearnText(text)
		}
	}
	return texts
}

// anonymize is the rewriter of the second pass.
func (f *fieldAnonymizer) anonymize(r role, texts []string) []string {
	if r == command || r == rerun {
		texts = f.MaskArguments(texts)
	}
	changed := make([]string, len(texts))
	for i, text := range texts {
		switch {
		case r == rerun && isOwnArgument(texts, i):
			changed[i] = text
		case r == trigger && (catalog.TriggerName(text).IsBuiltIn() || text == string(catalog.Poll)):
			// Judging knows these by name, so they must stay even on a node that is called scrape.
			changed[i] = text
		case r == identity, r == trigger:
			changed[i] = f.uniqueName(text)
		case r == pattern:
			changed[i] = f.pattern(text)
		case r == code:
			changed[i] = inDirectory(text, f.cachedText)
		case r == nodeName:
			changed[i] = f.NodeName(text)
		default:
			changed[i] = f.cachedText(text)
		}
	}
	return changed
}

// inDirectory changes the directory of a path, or the import path of a Go function. The rest says where
// a leak is, and judging tells libraries apart by it.
func inDirectory(text string, change func(string) string) string {
	directory, base := path.Split(text)
	if directory == "" {
		return text
	}
	return change(directory) + base
}

// cachedText is Text for the short strings that rows repeat.
func (f *fieldAnonymizer) cachedText(text string) string {
	if changed, known := f.cache[text]; known {
		return changed
	}
	if len(f.cache) >= mostCached {
		clear(f.cache)
	}
	changed := f.Text(text)
	f.cache[text] = changed
	return changed
}

// uniqueName anonymizes a name, and numbers the result if another name already became that.
func (f *fieldAnonymizer) uniqueName(name string) string {
	if changed, known := f.names[name]; known {
		return changed
	}
	base := name
	if !isOwnName(name) {
		base = f.Text(name)
	}
	changed := base
	for number := 2; f.taken[changed]; number++ {
		changed = fmt.Sprintf("%s-%d", base, number)
	}
	f.names[name] = changed
	f.taken[changed] = true
	return changed
}

// pattern anonymizes a regular expression so that it still compiles.
func (f *fieldAnonymizer) pattern(text string) string {
	changed := f.Text(text)
	if changed != text {
		changed = strings.ReplaceAll(changed, redact.Hidden, regexp.QuoteMeta(redact.Hidden))
	}
	if _, err := regexp.Compile(changed); err != nil {
		return regexp.QuoteMeta(changed)
	}
	return changed
}

// notes tells the user what was replaced.
func (f *fieldAnonymizer) notes() (notes []string) {
	kinds := []struct {
		kind redact.Kind
		noun string
	}{{redact.Host, "host name"}, {redact.User, "user name"}, {redact.GPU, "GPU UUID"}}
	for _, each := range kinds {
		var pairs []string
		for _, name := range f.Replaced(each.kind) {
			pairs = append(pairs, name.Real+" by "+name.Shown)
		}
		if len(pairs) > 0 {
			count := words.Count(len(pairs), each.noun)
			notes = append(notes, fmt.Sprintf("replaced %s: %s", count, words.Some(pairs, mostListed)))
		}
	}
	if f.MaskedSecret() {
		return append(notes, "masked secrets with "+redact.Hidden)
	}
	return append(notes, "found no secret to mask")
}

// isOwnName reports whether gpusoak itself gives this name to a vantage, a
// finding's subject, a network or a scenario. Such a name reveals nothing.
func isOwnName(name string) bool {
	if vantage, ok := strings.CutPrefix(name, "NVML ("); ok {
		name = strings.TrimSuffix(vantage, " observer)")
	}
	name = strings.TrimPrefix(name, "cap in ")
	own := []string{
		record.Host, record.Inside, record.Neighbour,
		"run", "job", "node", "driver", "unowned memory", "none", "watch", "demo",
	}
	return slices.Contains(own, name) || slices.Contains(scenarios.Names(), name)
}

// isOwnArgument reports whether args[i] of gpusoak's command line is its
// subcommand, a flag's name or one of a flag's fixed choices. Those must work
// again even where a user is called docker or nvidia.
func isOwnArgument(args []string, i int) bool {
	if slices.Contains(args[:i], "--") {
		return false
	}
	if i < 2 || isOwnName(args[i]) {
		return true
	}
	flag, _, hasValue := strings.Cut(args[i], "=")
	if !hasValue && strings.HasPrefix(flag, "--") {
		return true
	}
	withChoices := []string{"--driver", "--runtime", "--format", "--fault", "--inconclusive", "--accuracy"}
	return slices.Contains(withChoices, flag) || slices.Contains(withChoices, args[i-1])
}
