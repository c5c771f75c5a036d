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
	"github.com/gpusoak/gpusoak/harness/internal/run/scrape"
)

const (
	// largestMappedKiB bounds the stall that reading smaps can cause: the
	// kernel walks a mapping's pages under the process's lock, at about 23 ms a
	// GiB, and cannot be interrupted within one mapping.
	largestMappedKiB = 2 << 20
	// lookBudget is for all the processes of one agent.
	lookBudget = 500 * time.Millisecond
	// mostShares bounds a row; the largest are kept.
	mostShares = 300
)

// Look asks for a close look at each agent, to say later where it grew. The
// first is the baseline, so it should come after the agents have warmed up.
func (w *Watcher) Look() {
	select {
	case w.looks <- struct{}{}:
	default:
	}
}

func (w *Watcher) keepLooking(ctx context.Context) {
	for profile := "early"; ; profile = "" {
		select {
		case <-ctx.Done():
			return
		case <-w.looks:
		}
		for _, a := range w.agents {
			w.look(ctx, a, profile)
		}
	}
}

// look also keeps a heap profile under that name, unless it is empty. A profile
// costs the agent a collection, so a run takes only two.
func (w *Watcher) look(ctx context.Context, a *agent, profile string) {
	var pids []int
	var largest int64
	w.mu.Lock()
	for pid, m := range w.members {
		if m.agent == a && m.last[record.State] != record.Zombie {
			pids, largest = append(pids, pid), max(largest, m.last[record.RSS])
		}
	}
	w.mu.Unlock()
	if len(pids) == 0 || ctx.Err() != nil {
		return
	}
	detail := record.Detail{Agent: a.index}
	detail.Descriptors = w.tally(a, "the kinds of its descriptors", pids, func(pid int, deadline time.Time, sums map[string]int64) error {
		return proc.System.Descriptors(pid, deadline, func(target string) { sums[descriptorKind(target)]++ })
	})
	detail.Mappings = w.tally(a, "its memory mappings", pids, func(pid int, deadline time.Time, sums map[string]int64) error {
		if largest > largestMappedKiB {
			return fmt.Errorf("that would stall a process of over %d GiB", largestMappedKiB>>20)
		}
		return proc.System.Mappings(pid, deadline, func(m proc.Mapping) { sums[mappingKind(m.Name)] += m.Bytes })
	})
	if page := a.page.Load(); page != nil {
		detail.Families, detail.Labels = w.shares(page.Families()), w.shares(page.Labels())
	}
	if profile != "" && a.spec.Pprof != "" {
		functions, err := w.keepProfile(ctx, a, profile)
		if err != nil {
			w.readFailed(a, "its heap profile", err)
		}
		detail.Functions = w.shares(functions)
	}
	w.record.Append(record.Row{Detail: &detail})
}

// tally is nil unless every process could be read, as a part would mislead.
func (w *Watcher) tally(a *agent, what string, pids []int, add func(int, time.Time, map[string]int64) error) []record.Share {
	sums, deadline := map[string]int64{}, time.Now().Add(lookBudget)
	for _, pid := range pids {
		if err := add(pid, deadline, sums); err != nil && !errors.Is(err, proc.ErrGone) {
			w.readFailed(a, what, err)
			return nil
		}
	}
	return w.shares(sums)
}

func (w *Watcher) shares(sums map[string]int64) []record.Share {
	var shares []record.Share
	for name, amount := range sums {
		if amount > 0 {
			shares = append(shares, record.Share{Name: w.launcher.Secrets.Mask(name), Amount: amount})
		}
	}
	slices.SortFunc(shares, func(a, b record.Share) int {
		return cmp.Or(cmp.Compare(b.Amount, a.Amount), cmp.Compare(a.Name, b.Name))
	})
	return shares[:min(len(shares), mostShares)]
}

func (w *Watcher) keepProfile(ctx context.Context, a *agent, when string) (map[string]int64, error) {
	client := scrape.NewClient()
	defer client.Close()
	heap, err := client.Heap(ctx, a.pod.reach(a.spec.Pprof))
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(w.launcher.Dir, record.ProfileDir)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	return heap.Functions, record.WriteFile(filepath.Join(dir, program.FileName(a.name)+"-"+when+".pb.gz"), heap.Raw)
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
