package checks_test

import (
	"cmp"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	mib    = 1 << 20
	second = record.Millis(1000)
	minute = 60 * second
	gpu0   = "GPU-0"
	// contextBytes is what the made-up driver adds to each allocation.
	contextBytes = 500 * mib
	// A worker's PIDs are its ID plus these.
	hostPIDs, ownPIDs = 5000, 100
)

// run builds a record of a healthy node, to which a spec adds faults through the hooks.
type run struct {
	header record.Header
	end    *record.End // nil is a run that finished
	killed bool        // it has no end marker
	rows   []record.Row
	sink   func(record.Row) // takes the rows in place of that list

	now       record.Millis
	lastID    int
	lastPhase int
	workers   []*worker
	tenants   []*tenant

	driver    func(*record.Poll) // changes the answers of a poll
	silent    string             // a vantage that is not polled
	hostPIDs  bool               // the driver gives host PIDs inside, as up to 535.104
	everyStep func()
}

type worker struct {
	record.Worker
	ready record.Millis
}

type tenant struct {
	record.Tenant
	bytes uint64
	duty  uint32
}

func newRun(checks ...string) *run {
	return &run{header: record.Header{
		Version:  record.Version,
		Sample:   200,
		Grace:    10 * second,
		Runtime:  "namespace",
		Checks:   checks,
		Vantages: []string{record.Host},
		Node:     result.Node{Driver: "580.178.04", GPUs: []result.GPU{{UUID: gpu0}}},
	}}
}

func (r *run) withVantages(vantages ...string) *run {
	r.header.Vantages = append(r.header.Vantages, vantages...)
	return r
}

func (r *run) add(row record.Row) {
	row.T = r.now
	if r.sink != nil {
		r.sink(row)
	} else {
		r.rows = append(r.rows, row)
	}
}

func (r *run) event(kind record.EventKind, subject, text string) {
	r.add(record.Row{Event: &record.Event{Kind: kind, Subject: subject, Text: text}})
}

func (r *run) wait(span record.Millis) *run {
	for until := r.now + span; r.now < until; {
		r.now += r.header.Sample
		for _, w := range r.workers {
			if w.Duty > 0 && !w.Churn {
				r.step(w, record.Worker{State: record.Running})
			}
		}
		for _, vantage := range r.header.Vantages {
			for _, gpu := range r.header.Node.GPUs {
				r.poll(vantage, gpu.UUID)
			}
		}
		if r.everyStep != nil {
			r.everyStep()
		}
	}
	return r
}

func (r *run) poll(vantage, gpu string) {
	if vantage == r.silent {
		return
	}
	stamp := uint64(r.now) * 1000
	p := &record.Poll{
		Vantage: vantage,
		GPU:     gpu,
		From:    r.now - 2,
		To:      r.now,
		Since:   stamp - uint64(r.header.Sample)*1000,
		Used:    2 * mib,
		Xids:    true,
	}
	p.List.Micros = 30
	use := func(pid uint32, shown bool, bytes uint64, duty uint32) {
		p.Used += bytes + 6*mib
		p.Busy = min(100, p.Busy+duty)
		if shown {
			p.Processes = append(p.Processes, record.Listed{PID: pid, Bytes: bytes})
		}
		if shown && duty > 0 {
			p.Samples = append(p.Samples, record.Sample{PID: pid, Stamp: stamp, SM: duty})
		}
	}
	seesAll := vantage == record.Host || r.hostPIDs
	for _, t := range r.tenants {
		if gpu == gpu0 {
			use(t.PID, seesAll, t.bytes, t.duty)
		}
	}
	for _, w := range r.workers {
		pid := w.ContainerPID
		if seesAll {
			pid = w.PID
		}
		if w.GPU == gpu {
			shown := seesAll || (vantage == record.Inside && w.Container == "")
			use(uint32(pid), shown, uint64(w.Bytes+contextBytes), uint32(w.Duty))
		}
	}
	if r.driver != nil {
		r.driver(p)
	}
	r.add(record.Row{Poll: p})
}

func (r *run) step(w *worker, step record.Worker) {
	step.ID = w.ID
	step.Elapsed = r.now - w.ready
	step.Spun = step.Elapsed * record.Millis(w.Duty) / 100
	step.Waited = step.Spun
	r.add(record.Row{Worker: &step})
}

func workerOf(mebibytes int64, duty int) record.Worker {
	return record.Worker{Bytes: mebibytes * mib, Duty: duty}
}

// threeWorkers are of different sizes and only one is busy, as in a phase of driver-check.
func threeWorkers() []record.Worker {
	return []record.Worker{workerOf(256, 30), workerOf(512, 0), workerOf(1024, 0)}
}

func (r *run) launch(spec record.Worker) *worker {
	r.lastID++
	spec.ID = r.lastID
	spec.State = record.Started
	spec.GPU = cmp.Or(spec.GPU, gpu0)
	spec.PID = cmp.Or(spec.PID, hostPIDs+spec.ID)
	spec.ContainerPID = cmp.Or(spec.ContainerPID, ownPIDs+spec.ID)
	r.add(record.Row{Worker: &spec})
	return &worker{Worker: spec, ready: r.now}
}

func (r *run) start(specs ...record.Worker) {
	for _, spec := range specs {
		w := r.launch(spec)
		r.step(w, record.Worker{State: record.Ready})
		r.workers = append(r.workers, w)
	}
}

func (r *run) stopAll() {
	for _, w := range r.workers {
		r.step(w, record.Worker{State: record.Stopping, Exit: w.Exit})
		r.step(w, record.Worker{State: record.Ended})
	}
	r.workers = nil
}

// begin takes the baseline first, if nothing has happened yet.
func (r *run) begin(stage record.Phase) {
	if r.now == 0 {
		r.wait(second)
	}
	stage.Stage = cmp.Or(stage.Stage, record.Active)
	stage.Name = cmp.Or(stage.Name, "work")
	r.lastPhase = stage.Index
	r.add(record.Row{Phase: &stage})
}

func (r *run) rest(repeat int) *run {
	r.begin(record.Phase{Stage: record.Rest, Index: r.lastPhase, Repeat: repeat})
	return r.wait(3 * second)
}

// phase runs workers for 6 seconds, and rests.
func (r *run) phase(specs ...record.Worker) *run {
	r.begin(record.Phase{Workers: len(specs)})
	r.start(specs...)
	r.wait(6 * second).stopAll()
	return r.rest(0)
}

// churn runs short workers one after another, in the current stage.
func (r *run) churn(count int, life record.Millis) {
	for range count {
		r.start(record.Worker{Bytes: 4 * mib, Churn: true, Exit: "sigkill"})
		r.wait(life).stopAll()
	}
}

func (r *run) addTenant(who record.Tenant, mebibytes uint64, duty uint32) *tenant {
	t := &tenant{Tenant: who, bytes: mebibytes * mib, duty: duty}
	r.add(record.Row{Tenant: &who})
	r.tenants = append(r.tenants, t)
	return t
}

func (r *run) removeTenant(t *tenant) {
	r.tenants = slices.DeleteFunc(r.tenants, func(other *tenant) bool { return other == t })
}

func (r *run) withDriver(driver func(*record.Poll)) *run {
	r.driver = driver
	return r
}
