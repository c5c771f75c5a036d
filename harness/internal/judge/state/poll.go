package state

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// listSettle is how long after it has its memory a worker must be listed with all of it.
const listSettle = record.Millis(300)

// Poll is NVML's answers about one GPU, matched with the workers that were
// really on it. All checks get the same Poll, so none may write to its slices.
type Poll struct {
	*record.Poll

	entries    []Entry
	impossible []uint32
	tenants    []record.Listed
	sampled    []Identity
	steady     []*Worker
	changing   bool
	underMIG   bool
	underMPS   bool

	// These are set for the host only, and do not count agents as tenants.
	newTenants    int
	tenantGrew    bool
	sincePrevious record.Millis
}

// Entry is an entry of the compute process list that names a worker.
type Entry struct {
	record.Listed
	Identity
}

// Entries gives the entries of the compute list that name workers.
func (p *Poll) Entries() []Entry { return p.entries }

// Entry gives the entry that names a worker, and false if there is none.
func (p *Poll) Entry(w *Worker) (Entry, bool) {
	at := slices.IndexFunc(p.entries, func(e Entry) bool { return e.Worker == w })
	if at < 0 {
		return Entry{}, false
	}
	return p.entries[at], true
}

// ImpossiblePIDs gives the listed PIDs that no process can have.
func (p *Poll) ImpossiblePIDs() []uint32 { return p.impossible }

// Tenants gives the listed processes that are not workers, from all three lists, once each.
func (p *Poll) Tenants() []record.Listed { return p.tenants }

// TenantBytes sums their memory. It gives false if NVML has no figure for one of them.
func (p *Poll) TenantBytes() (bytes float64, available bool) {
	for _, listed := range p.tenants {
		if listed.Bytes == record.Unavailable {
			return 0, false
		}
		bytes += float64(listed.Bytes)
	}
	return bytes, true
}

// TenantGrew reports whether a tenant other than an agent appeared, or took more
// memory, since the poll before. It is known only on the host.
func (p *Poll) TenantGrew() bool { return p.tenantGrew }

// Sampled gives the identity of each utilization sample's PID, in the order of Samples.
func (p *Poll) Sampled() []Identity { return p.sampled }

// Steady gives the workers, of any container, that held their memory on this GPU throughout the poll.
func (p *Poll) Steady() []*Worker { return p.steady }

// Changing reports whether a worker on this GPU was starting or ending.
func (p *Poll) Changing() bool { return p.changing }

// NoWorkers reports whether no worker was on this GPU at all.
func (p *Poll) NoWorkers() bool { return !p.changing && len(p.steady) == 0 }

// UnderMIG reports whether the GPU is split into MIG instances.
func (p *Poll) UnderMIG() bool { return p.underMIG }

// UnderMPS reports whether a worker was listed as a client of MPS.
func (p *Poll) UnderMPS() bool { return p.underMPS }

// MustShow reports whether a healthy driver shows the worker at this vantage.
func (p *Poll) MustShow(w *Worker) bool {
	return p.Vantage == record.Host || (p.Vantage == record.Inside && w.row.Container == "")
}

func (r *Run) matchPoll(row *record.Poll) *Poll {
	poll := &Poll{Poll: row}
	for _, gpu := range r.options.Header.Node.GPUs {
		if gpu.UUID == row.GPU {
			poll.underMIG = gpu.MIG
		}
	}
	r.countPoll(row)
	r.workers.forgetOld(row.From)
	r.findWorkers(poll)

	var listSource, sampleSource *PIDSource
	if row.Vantage == record.Inside {
		listSource = &r.inside.list
		sampleSource = &r.inside.samples
	}
	r.matchLists(poll, listSource)
	poll.sampled = make([]Identity, len(row.Samples))
	for i, sample := range row.Samples {
		poll.sampled[i] = r.Identify(sample.PID, sampleSource, row.From)
	}
	if row.Vantage == record.Host && row.List.Error == "" {
		r.followTenants(poll)
	}
	return poll
}

func (r *Run) findWorkers(poll *Poll) {
	for _, w := range r.workers.current {
		if w.row.GPU != poll.GPU || w.gone(poll.From) || w.startedAt > poll.To {
			continue
		}
		if w.Steady(poll.From, poll.To, listSettle) {
			poll.steady = append(poll.steady, w)
		} else {
			poll.changing = true
		}
	}
}

func (r *Run) matchLists(poll *Poll, source *PIDSource) {
	for _, listed := range poll.Processes {
		if who := r.matchListed(poll, listed, source); who.Worker != nil {
			poll.entries = append(poll.entries, Entry{Listed: listed, Identity: who})
			// A limiter may open another GPU for a moment while a worker starts.
			if who.Worker.row.GPU != poll.GPU && !who.Dead && !who.Worker.Steady(poll.From, poll.To, listSettle) {
				poll.changing = true
			}
		}
	}
	for _, listed := range poll.Graphics {
		r.matchListed(poll, listed, source)
	}
	for _, listed := range poll.MPS {
		if r.matchListed(poll, listed, source).Worker != nil {
			poll.underMPS = true
		}
	}
}

// matchListed identifies a listed process. One that is no worker is added to the poll's tenants or impossible PIDs.
func (r *Run) matchListed(poll *Poll, listed record.Listed, source *PIDSource) Identity {
	who := r.Identify(listed.PID, source, poll.From)
	if !PossiblePID(listed.PID) {
		poll.impossible = append(poll.impossible, listed.PID)
		return Identity{}
	}
	if who.Worker == nil && indexOfPID(poll.tenants, listed.PID) < 0 {
		poll.tenants = append(poll.tenants, listed)
	}
	return who
}
