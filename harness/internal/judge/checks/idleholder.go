package checks

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// idleHolder judges the GPU as the run left it. After a job it counts every
// process that appeared or grew during the job, whatever its parent; with no
// job, every process.
type idleHolder struct {
	*knowledge
	evidence
	unowned *unowned
	seats   map[seat]*holder
	ignore  []*regexp.Regexp

	polled      map[string]record.Millis // by GPU, when last
	first, last record.Millis            // of all polls

	jobs    int
	running bool
	used    bool    // some process took GPU memory during a job
	trouble problem // why the job gives no evidence
}

var jobBeforeGap = problem{"the job ran before the run was resumed, and what it left was stopped then", "Run it again without a break."}

type seat struct {
	gpu string
	pid uint32
}

type holder struct {
	tenant
	bytes        uint64
	active, seen record.Millis
	touched      bool // it appeared or grew during a job
	unknown      bool // whether it is idle cannot be told
	// Since it was last active: the polls, and those in which the device was
	// busy and no sample said with whom.
	polls, unexplained int
}

func newIdleHolder(k *knowledge) check {
	c := &idleHolder{knowledge: k, seats: map[seat]*holder{}, unowned: newUnowned(k), polled: map[string]record.Millis{}}
	for _, pattern := range k.Header.Ignore {
		c.ignore = append(c.ignore, regexp.MustCompile(pattern))
	}
	return c
}

func (c *idleHolder) observe(row *record.Row, v *view) {
	c.unowned.observe(row, v)
	if e := row.Event; e != nil {
		switch e.Kind {
		case record.JobStarted:
			if c.jobs, c.running = c.jobs+1, true; c.trouble == jobBeforeGap {
				c.trouble = problem{}
			}
		case record.Resumed:
			if c.jobs > 0 {
				c.trouble = jobBeforeGap
			}
			c.jobs, c.running, c.used = 0, false, false
			clear(c.seats)
			clear(c.polled)
		case record.JobSucceeded, record.JobQuiet:
			c.running = false
		case record.JobFailed:
			c.trouble = problem{e.Text, "Make the job work first; its output is under " + record.LogDir + "/ in the run directory."}
		case record.JobStopped:
			c.trouble = problem{e.Text, "Give it a longer --duration, or wait: true in the scenario."}
		}
	}
	if v == nil || v.Vantage != record.Host || !c.usable(v) {
		return
	}
	if c.jobs > 0 && c.polled[v.GPU] == 0 && len(v.strangers) > 0 {
		c.trouble = problem{"the GPU's processes were not listed before the job began, so its own cannot be told from others", "See the run's events."}
	}
	c.judged++
	c.polled[v.GPU], c.first, c.last = v.To, cmp.Or(c.first, v.From), v.To
	for _, s := range v.strangers {
		c.follow(s, v)
	}
	maps.DeleteFunc(c.seats, func(at seat, h *holder) bool { return at.gpu == v.GPU && h.seen != v.To })
}

func (c *idleHolder) follow(s record.Listed, v *view) {
	h := c.seats[seat{v.GPU, s.PID}]
	now := c.tenants[s.PID]
	isNew := h == nil || h.Start != 0 && now.Start != 0 && h.Start != now.Start
	if isNew {
		h = &holder{active: v.From}
		c.seats[seat{v.GPU, s.PID}] = h
	}
	if c.jobs > 0 && !now.Agent && (isNew || s.Bytes > h.bytes) {
		h.touched, c.used = true, true
	}
	// Without per-process samples, only an idle device shows an idle process.
	blind := v.Utilization.Error != "" && v.Utilization.Error != record.Raced
	h.unknown = blind && (v.Rates.Error != "" || v.Busy > 0)
	if h.unknown || s.Bytes != h.bytes || slices.ContainsFunc(v.Samples, func(sample record.Sample) bool { return sample.PID == s.PID && sample.SM > 0 && sample.SM <= 100 }) {
		h.active, h.polls, h.unexplained = v.From, 0, 0
	}
	if h.polls++; v.Rates.Error == "" && v.Busy > dutySlack && !slices.ContainsFunc(v.Samples, func(sample record.Sample) bool { return sample.SM > 0 }) {
		h.unexplained++
	}
	h.bytes, h.seen = s.Bytes, v.To
	if now.Absent {
		h.Absent = true // what was known of it alive is kept
	} else {
		h.tenant = now
	}
}

func (c *idleHolder) findings() []result.Finding {
	var idle []string
	var total float64
	for _, at := range slices.SortedFunc(maps.Keys(c.seats), func(a, b seat) int { return cmp.Or(cmp.Compare(a.pid, b.pid), cmp.Compare(a.gpu, b.gpu)) }) {
		if row, ok := c.weigh(at); ok {
			if c.driver().Holders = append(c.driver().Holders, row); !row.Ignored {
				idle, total = append(idle, describeHolder(row, c.jobs > 0)), total+row.Bytes
			}
		}
	}
	subject, passed := "node", fmt.Sprintf("No process kept GPU memory while idle for %s.", words.Seconds(c.Header.Grace.Seconds()))
	if c.jobs > 0 {
		subject, passed = "job", "The job used the GPU, and left no idle process holding its memory."
		if !c.used && c.trouble.what == "" && c.judged >= persistent {
			c.trouble = problem{"the job never used a GPU of this run", "Check that it runs on this node, and on the GPUs that --gpu and CUDA_VISIBLE_DEVICES allow."}
		}
	}
	if c.running {
		c.trouble = cmp.Or(c.trouble, problem{"the job had not ended", "Let the run finish."})
	}
	if watched := c.last - c.first; c.jobs == 0 && len(c.seats) > 0 && watched < c.Header.Grace {
		c.obstacle = problem{fmt.Sprintf("the GPU's processes were watched for only %s, which is less than the grace", words.Seconds(watched.Seconds())), "Run for longer, or give a shorter --grace."}
	}
	c.obstacle = cmp.Or(c.trouble, c.obstacle)
	if len(idle) > 0 && c.trouble.what == "" {
		c.fail("idle", fmt.Sprintf("%s of GPU memory is held by %s: %s.", words.Bytes(total), words.Count(len(idle), "idle process"), words.Some(idle, mostNamed)),
			"Make each release its memory or exit when its work is done; --ignore excuses one that is meant to stay.")
	}
	f := c.finding(catalog.IdleHolderCheck, subject, passed, hardlyPolled)
	c.polledAtTheEnd(c.last, &f)
	if len(idle) > 0 && f.Verdict != result.Fail {
		f.Details = append(f.Details, "Idle at the end, and holding GPU memory: "+words.Some(idle, mostNamed)+".")
	}
	return append([]result.Finding{f}, c.unowned.findings(c.jobs > 0)...)
}

// weigh reports whether the process is an idle holder.
func (c *idleHolder) weigh(at seat) (result.Holder, bool) {
	h := c.seats[at]
	row := result.Holder{
		PID: int(at.pid), Name: h.Command, GPU: at.gpu, IdleSeconds: (h.seen - h.active).Seconds(), Parent: h.Parent, FromJob: h.FromJob,
		Container: h.Container[:min(12, len(h.Container))],
		Ignored:   h.Command != "" && slices.ContainsFunc(c.ignore, func(pattern *regexp.Regexp) bool { return pattern.MatchString(h.Command) }),
	}
	if h.bytes != record.Unavailable {
		row.Bytes = float64(h.bytes)
	}
	if h.Absent {
		row.Name = strings.TrimSpace(h.Command + " (not among this machine's visible processes)")
	}
	idle := h.seen-h.active >= c.Header.Grace
	switch {
	case h.Agent || c.jobs > 0 && !h.touched:
		return row, false
	case idle && 2*h.unexplained <= h.polls:
		return row, true
	case row.Ignored:
	case h.unknown || idle:
		c.obstacle = problem{fmt.Sprintf("PID %d holds GPU memory, and this GPU does not say which process is busy", at.pid), "Run when the GPU is otherwise idle."}
	case h.FromJob:
		c.obstacle = problem{fmt.Sprintf("PID %d (%s) outlived the job and was still using the GPU", at.pid, brief(h.Command)), "Make the job wait for it, or give a longer --grace."}
	}
	return row, false
}

func describeHolder(h result.Holder, job bool) string {
	said := fmt.Sprintf("PID %d (%s), %.0f MiB, idle for %s", h.PID, brief(h.Name), h.Bytes/(1<<20), words.Seconds(h.IdleSeconds))
	if h.Container != "" {
		said += ", in container " + h.Container
	}
	switch {
	case h.FromJob:
		said += ", started by the job"
	case job:
		said += ", not a descendant of the job"
	}
	return said
}
