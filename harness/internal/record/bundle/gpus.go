package bundle

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gpusoak/gpusoak/harness/result"
)

// uuidLike has a group for a UUID that says it is a GPU's, which tools accept
// cut short, and one for a bare UUID, which may be of anything.
var uuidLike = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:gpu|mig)-([0-9a-f]{8}(?:-[0-9a-f]{4}){0,3}(?:-[0-9a-f]{1,12})?|[0-9a-f]{4,7})|([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})`)
})

// leastUnknown is how much of the UUID of a GPU outside the run it takes to be sure that it is one.
const leastUnknown = 8

// addGPUs keeps their order, which checks sort by.
func (d *disguise) addGPUs(gpus []result.GPU) {
	var ids []string
	for _, gpu := range gpus {
		ids = append(ids, strings.TrimPrefix(strings.TrimPrefix(lower(gpu.UUID), "gpu-"), "mig-"))
	}
	slices.Sort(ids)
	for _, id := range ids {
		d.addGPU(id)
	}
}

func (d *disguise) addGPU(id string) *alias {
	a := &alias{kind: gpuKind, real: id, shown: fmt.Sprintf("00000000-0000-0000-0000-%012d", len(d.gpus)+1)}
	d.gpus[id], d.aliases = a, append(d.aliases, a)
	return a
}

func (d *disguise) findGPUs(text string) (spans []span) {
	text = lower(text)
	for _, at := range uuidLike().FindAllStringSubmatchIndex(text, -1) {
		from, to := max(at[2], at[4]), at[1]
		id, named := text[from:to], at[2] >= 0
		a := d.gpus[id]
		if a == nil && named {
			if i := slices.IndexFunc(d.aliases, func(a *alias) bool { return a.kind == gpuKind && strings.HasPrefix(a.real, id) }); i >= 0 {
				a = d.aliases[i]
			} else if len(id) >= leastUnknown {
				a = d.addGPU(strings.Clone(id))
			}
		}
		if a != nil {
			spans = append(spans, span{from, to, a})
		}
	}
	return spans
}
