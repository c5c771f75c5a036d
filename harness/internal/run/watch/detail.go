package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
	"github.com/gpusoak/gpusoak/harness/internal/run/program"
)

const (
	// fewProcesses is how many a run may have for all of them to get a detail. Among
	// more, only an agent that has grown by grownKiB or grownDescriptors gets one.
	fewProcesses     = 16
	grownKiB         = 256
	grownDescriptors = 4
	// detailTimeout is for one kind of reading of all the processes of one agent.
	detailTimeout = 500 * time.Millisecond
	// mostShares bounds a row; the largest are kept.
	mostShares = 300
)

// The names of an agent's heap profiles. Each costs the agent a garbage
// collection, so a run takes only two.
const (
	noProfile    = ""
	earlyProfile = "early"
	lateProfile  = "late"
)

// RequestDetail asks for a detail row of each agent, from which a report says where it
// grew. The first is the baseline, so it should come after the agents have warmed up.
func (w *Watcher) RequestDetail() {
	select {
	case w.detailsDue <- struct{}{}:
	default:
	}
}

func (w *Watcher) serveDetails(ctx context.Context) {
	profile := earlyProfile
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.detailsDue:
		}
		for _, a := range w.agents {
			w.recordDetail(ctx, a, profile)
		}
		profile = noProfile
	}
}

// recordDetail also saves a heap profile under the name given, if the agent serves one.
func (w *Watcher) recordDetail(ctx context.Context, a *agent, profile string) {
	pids, largestKiB := w.livePIDs(a)
	if len(pids) == 0 || ctx.Err() != nil {
		return
	}
	addDescriptors := func(pid int, deadline time.Time, sums map[string]int64) error {
		return w.edges.Proc.Descriptors(pid, deadline, func(target string) { sums[descriptorKind(target)]++ })
	}
	addMappings := func(pid int, deadline time.Time, sums map[string]int64) error {
		if largestKiB > proc.LargestWalkedKiB {
			return fmt.Errorf("that would stall a process of over %d GiB", proc.LargestWalkedKiB>>20)
		}
		return w.edges.Proc.Mappings(pid, deadline, func(m proc.Mapping) { sums[mappingKind(m.Name)] += m.Bytes })
	}
	detail := record.Detail{Agent: a.index}
	if w.isWorthDetail(a) {
		detail.Descriptors = w.sumShares(a, "the kinds of its descriptors", pids, addDescriptors)
		detail.Mappings = w.sumShares(a, "its memory mappings", pids, addMappings)
	}
	if page := a.page.Load(); page != nil {
		detail.Families = w.shares(page.Families())
		detail.Labels = w.shares(page.Labels())
	}
	if profile != noProfile && a.spec.Pprof != "" {
		functions, err := w.saveProfile(ctx, a, profile)
		if err != nil {
			w.readFailed(a, "its heap profile", err)
		}
		detail.Functions = w.shares(functions)
	}
	w.record.Append(record.Row{Detail: &detail})
}

// extent is how large an agent's tree is.
type extent struct{ kibibytes, descriptors int64 }

// isWorthDetail spares a large run the reading of smaps, which costs as much as a hundred samples.
func (w *Watcher) isWorthDetail(a *agent) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	var now extent
	for _, m := range w.members {
		if m.agent == a {
			now.kibibytes += m.last[record.RSS] + m.last[record.Swap]
			now.descriptors += m.last[record.Descriptors]
		}
	}
	if a.atFirstDetail == nil {
		a.atFirstDetail = &now
	}
	return len(w.members) <= fewProcesses ||
		now.kibibytes >= a.atFirstDetail.kibibytes+grownKiB ||
		now.descriptors >= a.atFirstDetail.descriptors+grownDescriptors
}

// livePIDs lists an agent's processes without its zombies, and gives their largest RSS.
func (w *Watcher) livePIDs(a *agent) (pids []int, largestKiB int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for pid, m := range w.members {
		if m.agent == a && m.last[record.State] != record.Zombie {
			pids = append(pids, pid)
			largestKiB = max(largestKiB, m.last[record.RSS])
		}
	}
	return pids, largestKiB
}

// shareReader adds what one process holds to sums, by kind.
type shareReader func(pid int, deadline time.Time, sums map[string]int64) error

// sumShares is nil unless every process could be read, as a part would mislead.
func (w *Watcher) sumShares(a *agent, what string, pids []int, add shareReader) []record.Share {
	sums := map[string]int64{}
	deadline := time.Now().Add(detailTimeout)
	for _, pid := range pids {
		err := add(pid, deadline, sums)
		if err != nil && !errors.Is(err, proc.ErrGone) {
			w.readFailed(a, what, err)
			return nil
		}
	}
	return w.shares(sums)
}

// shares lists the sums, the largest first.
func (w *Watcher) shares(sums map[string]int64) []record.Share {
	var shares []record.Share
	for name, amount := range sums {
		if amount > 0 {
			shares = append(shares, record.Share{Name: w.config.Secrets.Mask(name), Amount: amount})
		}
	}
	slices.SortFunc(shares, func(a, b record.Share) int {
		return cmp.Or(cmp.Compare(b.Amount, a.Amount), cmp.Compare(a.Name, b.Name))
	})
	return shares[:min(len(shares), mostShares)]
}

// saveProfile gives the bytes in use by allocating function.
func (w *Watcher) saveProfile(ctx context.Context, a *agent, when string) (map[string]int64, error) {
	client := w.edges.NewClient()
	defer client.Close()
	heap, err := client.Heap(ctx, a.pod.address(a.spec.Pprof))
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(w.config.Dir, record.ProfileDir)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, program.FileName(a.name)+"-"+when+".pb.gz")
	return heap.Functions, record.WriteFile(path, heap.Raw)
}

func mappingKind(name string) string {
	switch {
	case name == "":
		return "anonymous mappings"
	case name == "[heap]":
		return "the heap (malloc)"
	case strings.HasPrefix(name, "[stack"):
		return "the stack"
	case strings.HasPrefix(name, "[anon"):
		return "anonymous mappings " + name
	case strings.HasPrefix(name, "/dev/zero"), strings.HasPrefix(name, "/SYSV"):
		return "shared anonymous mappings"
	}
	return "mappings of " + numbersAsN(name)
}

func descriptorKind(target string) string {
	kind, name, _ := strings.Cut(target, ":")
	switch kind {
	case "socket", "pipe":
		return kind + "s"
	case "anon_inode":
		return strings.Trim(name, "[]") + " descriptors"
	}
	return numbersAsN(target)
}

// numbersAsN joins paths that differ in a PID or a counter, such as
// /proc/123/stat. Short numbers, as in /dev/nvidia0 or libc.so.6, are names.
func numbersAsN(path string) string {
	const shortest = 3
	var out strings.Builder
	for path != "" {
		rest := strings.TrimLeft(path, "0123456789")
		digits := len(path) - len(rest)
		if digits >= shortest && !strings.Contains(out.String(), ".so") {
			out.WriteByte('N')
		} else {
			digits = max(digits, 1)
			out.WriteString(path[:digits])
		}
		path = path[digits:]
	}
	return out.String()
}
