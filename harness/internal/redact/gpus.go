package redact

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// uuidLike has two groups. The first is a UUID after gpu- or mig-, which tools
// also accept cut short. The second is a bare UUID, which may be of anything.
var uuidLike = sync.OnceValue(func() *regexp.Regexp {
	const (
		prefixed = `(?:gpu|mig)-([0-9a-f]{8}(?:-[0-9a-f]{4}){0,3}(?:-[0-9a-f]{1,12})?|[0-9a-f]{4,7})`
		bare     = `([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})`
	)
	return regexp.MustCompile(prefixed + "|" + bare)
})

// shortestUnknownUUID is how many characters after gpu- it takes to be sure of
// a GPU that is not one of the run's.
const shortestUnknownUUID = 8

// addGPUs gives aliases that sort as the UUIDs do, because checks sort by UUID.
func (a *Anonymizer) addGPUs(uuids []string) {
	var ids []string
	for _, uuid := range uuids {
		id := strings.TrimPrefix(lowerASCII(uuid), "gpu-")
		ids = append(ids, strings.TrimPrefix(id, "mig-"))
	}
	slices.Sort(ids)
	for _, id := range ids {
		a.addGPU(id)
	}
}

func (a *Anonymizer) addGPU(id string) *alias {
	shown := fmt.Sprintf("00000000-0000-0000-0000-%012d", len(a.gpus)+1)
	gpu := &alias{kind: GPU, Replacement: Replacement{Real: id, Shown: shown}}
	a.gpus[id] = gpu
	a.aliases = append(a.aliases, gpu)
	return gpu
}

func (a *Anonymizer) findGPUs(text string) (spans []span) {
	text = lowerASCII(text)
	for _, match := range uuidLike().FindAllStringSubmatchIndex(text, -1) {
		id := firstGroup(match)
		id.alias = a.gpus[id.in(text)]
		prefixed := id.from > match[0]
		if id.alias == nil && prefixed {
			id.alias = a.gpuByPrefix(id.in(text))
		}
		if id.alias != nil {
			spans = append(spans, id)
		}
	}
	return spans
}

// gpuByPrefix returns the alias of the GPU whose UUID starts with id, or else a
// new one. It is nil if id is unknown and too short to tell.
func (a *Anonymizer) gpuByPrefix(id string) *alias {
	for _, known := range a.aliases {
		if known.kind == GPU && strings.HasPrefix(known.Real, id) {
			return known
		}
	}
	if len(id) < shortestUnknownUUID {
		return nil
	}
	return a.addGPU(strings.Clone(id))
}
