package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
)

const (
	// detailTimeout is for one kind of reading of all the processes of one agent.
	detailTimeout = 500 * time.Millisecond
	// mostShares bounds a row; the largest are kept.
	mostShares = 300
	// hurriedDetail is how long an interrupted run waits for its last heap profile.
	hurriedDetail = 2 * time.Second
	// slowestListener is the age until which an agent need not serve its heap profile.
	slowestListener = 30 * time.Second
)

// recordLastDetail is for the end of a run. After an interruption it gives up on an agent that is slow to read.
func (w *Watcher) recordLastDetail(a *agent, tree census) {
	a.details.follow(tree, false)
	select {
	case <-w.config.Interrupted:
	default:
		w.recordDetail(context.Background(), a, tree, true)
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), hurriedDetail)
	defer cancel()
	// Reading a process that is stuck in the driver can block for ever, so the row is appended here.
	read := make(chan *record.Detail, 1)
	go func() { read <- w.readDetail(ctx, a, tree, false) }()
	select {
	case detail := <-read:
		w.appendDetail(detail)
	case <-time.After(hurriedDetail + detailTimeout):
	}
}

func (w *Watcher) recordDetail(ctx context.Context, a *agent, tree census, atRest bool) {
	w.appendDetail(w.readDetail(ctx, a, tree, atRest))
}

func (w *Watcher) appendDetail(detail *record.Detail) {
	if detail != nil {
		w.record.Append(record.Row{Detail: detail})
	}
}

// readDetail also saves a heap profile, if the agent serves one. It gives nil for an agent that is not there.
func (w *Watcher) readDetail(ctx context.Context, a *agent, tree census, atRest bool) *record.Detail {
	if len(tree.pids) == 0 || ctx.Err() != nil {
		return nil
	}
	addDescriptors := func(pid int, deadline time.Time, sums map[string]int64) error {
		return w.edges.Proc.Descriptors(pid, deadline, func(target string) { sums[descriptorKind(target)]++ })
	}
	addMappings := func(pid int, deadline time.Time, sums map[string]int64) error {
		if tree.largestKiB > proc.LargestWalkedKiB {
			return fmt.Errorf("that would stall a process of over %d GiB", proc.LargestWalkedKiB>>20)
		}
		return w.edges.Proc.Mappings(pid, deadline, func(m proc.Mapping) { sums[mappingKind(m.Name)] += m.Bytes })
	}
	detail := a.details.begin(a.index, tree, atRest)
	if a.details.life.isWorthWalking(tree) {
		detail.Descriptors = w.sumShares(a, "the kinds of its descriptors", tree.pids, addDescriptors)
		detail.Mappings = w.sumShares(a, "its memory mappings", tree.pids, addMappings)
	}
	if page := a.page.Load(); page != nil {
		detail.Families = w.shares(page.Families())
		detail.Labels = w.shares(page.Labels())
	}
	if a.spec.Pprof != "" {
		functions, err := w.takeProfile(ctx, a, &detail)
		mayBeStarting := !atRest && detail.Age.Duration() < slowestListener
		if err != nil && !mayBeStarting && !errors.Is(ctx.Err(), context.Canceled) {
			w.readFailed(a, "its heap profile", err)
		}
		detail.Functions = w.shares(functions)
	}
	return &detail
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
