package checks

import (
	"maps"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	// listSettle is how long after it has its memory a worker must be listed in full.
	listSettle = record.Millis(300)
	// largestPID is Linux's limit on any 64-bit machine.
	largestPID = 1 << 22
)

// view is a poll set against the truth.
type view struct {
	*record.Poll
	// obstacle says why nothing can be judged of this GPU's processes.
	obstacle problem

	entries    []entry         // of the compute list
	impossible []uint32        // PIDs in it that no process can have
	strangers  []record.Listed // other processes, from all lists, once each

	steady   []*worker // on this GPU, from whichever container
	changing bool      // a worker on it was starting or ending

	// Set for the host only. Agents are not counted.
	newcomers     int
	strangerGrew  bool // one appeared or took more memory
	sincePrevious record.Millis
}

type entry struct {
	record.Listed
	identity
}

func possible(pid uint32) bool { return pid > 0 && pid < largestPID }

// listed reports whether the process list is there and can be believed.
func (v *view) listed() bool {
	return v.List.Error == "" && len(v.impossible) == 0 && v.obstacle.what == ""
}

// shows reports whether a healthy driver must show the worker at this vantage.
func (v *view) shows(w *worker) bool {
	return v.Vantage == record.Host || v.Vantage == record.Inside && w.Container == ""
}

func (v *view) find(w *worker) (entry, bool) {
	at := slices.IndexFunc(v.entries, func(e entry) bool { return e.worker == w })
	if at < 0 {
		return entry{}, false
	}
	return v.entries[at], true
}

// strangerBytes is false when a figure is not available.
func (v *view) strangerBytes() (bytes float64, ok bool) {
	for _, s := range v.strangers {
		if s.Bytes == record.Unavailable {
			return 0, false
		}
		bytes += float64(s.Bytes)
	}
	return bytes, true
}

func (t *truth) look(poll *record.Poll) *view {
	v := &view{Poll: poll}
	t.forget(poll.From)
	for _, w := range t.present {
		switch {
		case w.GPU != poll.GPU || w.gone(poll.From) || w.started > poll.To:
		case w.steady(poll.From, poll.To, listSettle):
			v.steady = append(v.steady, w)
		default:
			v.changing = true
		}
	}
	for i, listed := range slices.Concat(poll.Processes, poll.Graphics, poll.MPS) {
		who := t.identify(listed.PID, t.listHabit(poll.Vantage), poll.From)
		switch {
		case !possible(listed.PID):
			v.impossible = append(v.impossible, listed.PID)
		case who.worker == nil && !slices.ContainsFunc(v.strangers, func(s record.Listed) bool { return s.PID == listed.PID }):
			v.strangers = append(v.strangers, listed)
		case who.worker != nil && i < len(poll.Processes):
			v.entries = append(v.entries, entry{listed, who})
		case who.worker != nil && i >= len(poll.Processes)+len(poll.Graphics):
			v.obstacle = problem{"the workers run as MPS clients, which the driver accounts to the MPS server", "Stop MPS on this GPU, or choose another with --gpu."}
		}
	}
	if t.migGPUs[poll.GPU] {
		v.obstacle = problem{"MIG is enabled on " + poll.GPU + ", so its processes and utilization are an instance's and not the GPU's", "Choose a GPU without MIG with --gpu."}
	}
	if poll.Vantage == record.Host && poll.List.Error == "" {
		t.followStrangers(v)
	}
	return v
}

func (t *truth) followStrangers(v *view) {
	for _, s := range v.Samples {
		if s.SM > 0 && s.SM <= 100 && possible(s.PID) && t.identify(s.PID, nil, v.From-linger).worker == nil {
			t.strangerBusy[v.GPU] = v.To
		}
	}
	before := t.previous[v.GPU]
	t.previous[v.GPU] = v
	if before == nil {
		return
	}
	v.sincePrevious = v.To - before.To
	for _, s := range v.strangers {
		if t.tenants[s.PID].Agent {
			continue // its use of the GPU is no job's load
		}
		at := slices.IndexFunc(before.strangers, func(old record.Listed) bool { return old.PID == s.PID })
		if at < 0 {
			v.newcomers++
		}
		v.strangerGrew = v.strangerGrew || at < 0 || s.Bytes > before.strangers[at].Bytes
	}
	if len(t.tenants) > mostTenants {
		t.forgetTenants(v.From)
	}
}

// forgetTenants loses nothing: one that comes back is described again.
func (t *truth) forgetTenants(before record.Millis) {
	listed := map[uint32]bool{}
	for _, v := range t.previous {
		for _, s := range v.strangers {
			listed[s.PID] = true
		}
	}
	maps.DeleteFunc(t.tenants, func(pid uint32, known tenant) bool { return !listed[pid] && known.noted < before })
}
