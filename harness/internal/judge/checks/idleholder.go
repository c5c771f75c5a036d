package checks

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

func init() { register(catalog.IdleHolderCheck, newIdleHolder) }

// shortContainerID is how much of a container's ID Docker shows.
const shortContainerID = 12

var jobBeforeResumption = reason{
	"the job ran before the run was resumed, and what it left was stopped then",
	"Run it again without a break.",
}

var noPollBeforeJob = reason{
	"the GPU's processes were not listed before the job began, so its own cannot be told from others",
	"See the run's events.",
}

// idleHolder looks for tenants that hold GPU memory and are idle when the run ends.
// After a job it counts every tenant that appeared or grew during the job, whatever
// its parent. With no job it counts them all. Idling that ended earlier is noted, and held to the budget.
type idleHolder struct {
	evidence
	run     *state.Run
	unowned *unownedMemory
	tenants map[gpuProcess]*tenantUse
	ignore  []*regexp.Regexp

	gpus   map[string]*gpuTenants
	ledger idleLedger

	polledAt            map[string]record.Millis // by GPU, the latest
	firstPoll, lastPoll record.Millis
	// pollsDue is since when every GPU should have been polled: the first poll or job since the run last began.
	pollsDue record.Millis

	hadJob, jobRunning bool
	// jobUsedGPU is set if some tenant took GPU memory during a job.
	jobUsedGPU bool
	// jobBlocker is why the job gives no evidence. Unlike the blocker, it forbids a failure too.
	jobBlocker reason
	// jobUnfit is set if a job failed, or its processes cannot be told from others. No budget fails then.
	jobUnfit bool
}

// gpuTenants is what is kept of one GPU's tenants as a whole.
type gpuTenants struct {
	activity gpuActivity
	chart    tenantChart
}

type gpuProcess struct {
	gpu string
	pid uint32
}

// tenantUse is a tenant's use of one GPU.
type tenantUse struct {
	record.Tenant
	bytes                uint64
	lastActive, lastSeen record.Millis
	// duringJob is set if it appeared or grew during a job.
	duringJob bool
	// activityUnknown is set if the latest poll could not tell whether it is idle.
	activityUnknown bool
	// idlePolls counts the polls since it was last active. In unexplainedPolls of
	// them the device was busy, and no sample said with which process.
	idlePolls, unexplainedPolls int

	// lastBusy is when a sample last named it.
	lastBusy record.Millis
	stretch  idleStretch
	charted  *chartedTenant
}

func newIdleHolder(run *state.Run) check {
	c := &idleHolder{
		run:      run,
		unowned:  newUnownedMemory(run),
		tenants:  map[gpuProcess]*tenantUse{},
		polledAt: map[string]record.Millis{},
		gpus:     map[string]*gpuTenants{},
	}
	for _, pattern := range run.Header().Ignore {
		c.ignore = append(c.ignore, regexp.MustCompile(pattern))
	}
	return c
}

func (c *idleHolder) observe(row *record.Row, poll *state.Poll) {
	c.unowned.observe(row, poll)
	if row.Event != nil {
		c.addEvent(row.Event)
	}
	if fromHost(poll) && c.hasProcessList(poll) {
		c.addPoll(poll)
	}
}

func (c *idleHolder) addEvent(event *record.Event) {
	switch event.Kind {
	case record.JobStarted:
		c.ledger.beginJob(c.run.Now())
		c.pollsDue = cmp.Or(c.pollsDue, c.run.Now())
		c.hadJob = true
		c.jobRunning = true
		if c.jobBlocker == jobBeforeResumption {
			c.jobBlocker = reason{}
		}
	case record.Resumed:
		c.endStretches(false)
		if phase, _ := c.run.LatestPhase(); phase.Job && c.hadJob {
			c.ledger.cutOffJob()
		}
		if c.hadJob {
			c.jobBlocker = jobBeforeResumption
		}
		c.hadJob = false
		c.jobRunning = false
		c.jobUsedGPU = false
		c.pollsDue = 0
		clear(c.tenants)
		clear(c.polledAt)
	case record.JobSucceeded, record.JobQuiet:
		c.jobRunning = false
	case record.JobFailed:
		c.jobBlocker = reason{event.Text, fixTheJob}
		c.jobUnfit = true
	case record.JobStopped:
		c.jobBlocker = reason{event.Text, "Give it a longer --duration, or wait: true in the scenario."}
	}
}

func (c *idleHolder) addPoll(poll *state.Poll) {
	if c.hadJob && c.polledAt[poll.GPU] == 0 && len(poll.Tenants()) > 0 {
		c.jobBlocker = noPollBeforeJob
		c.jobUnfit = true
	}
	c.judged++
	c.pollsDue = cmp.Or(c.pollsDue, poll.From)
	quietSince := c.coverGap(poll.GPU, poll.From)
	c.polledAt[poll.GPU] = poll.To
	c.firstPoll = cmp.Or(c.firstPoll, poll.From)
	c.lastPoll = poll.To

	gpu := c.gpus[poll.GPU]
	if gpu == nil {
		gpu = &gpuTenants{chart: tenantChart{most: tenantChartPoints(c.run)}}
		c.gpus[poll.GPU] = gpu
	}
	gpu.activity.addPoll(poll)
	for _, listed := range poll.Tenants() {
		use := c.follow(listed, poll, quietSince)
		gpu.chart.hold(use.charted, use.knownBytes())
	}
	gpu.chart.endPoll(poll.To)
	for _, gone := range c.tenantsOf(poll.GPU, poll.To) {
		c.endQuiet(gone)
		delete(c.tenants, gone.charted.gpuProcess)
	}
}

// follow takes the earliest time since which a tenant that is active in this poll may have been idle.
func (c *idleHolder) follow(listed record.Listed, poll *state.Poll, quietSince record.Millis) *tenantUse {
	process := gpuProcess{gpu: poll.GPU, pid: listed.PID}
	described := c.run.Tenant(listed.PID)
	use := c.tenants[process]
	isNew := use == nil || use.replacedBy(described)
	if isNew {
		if use != nil {
			c.endQuiet(use)
		}
		use = &tenantUse{lastActive: poll.From, charted: &chartedTenant{gpuProcess: process, since: poll.From}}
		c.tenants[process] = use
	}
	activity := c.gpus[poll.GPU].activity.of(listed.PID, poll)
	if isNew || listed.Bytes != use.bytes || activity == seenBusy {
		// This comes first, as an older tenant's idling is not the job's, even if the job then makes it grow.
		c.endQuiet(use)
		use.stretch = newIdleStretch(quietSince, poll.From)
	}
	if c.hadJob && !described.Agent && (isNew || listed.Bytes > use.bytes) {
		use.duringJob = true
		c.jobUsedGPU = true
	}
	use.addPoll(listed, poll)
	if described.Absent {
		use.Absent = true // what was known of it alive is kept
	} else {
		use.Tenant = described
	}
	use.charted.command = use.name()
	if activity == seenBusy {
		use.lastBusy = poll.To
	}
	if activity == notTold {
		use.stretch.untold += max(0, poll.To-use.stretch.quietTo)
		c.doubt(use, poll.To)
	} else {
		c.extend(use, poll.To)
	}
	return use
}

// knownBytes is zero if the driver gives no figure.
func (u *tenantUse) knownBytes() float64 {
	if u.bytes == record.Unavailable {
		return 0
	}
	return float64(u.bytes)
}

func (u *tenantUse) name() string {
	if u.Absent {
		return strings.TrimSpace(u.Command + " (not among this machine's visible processes)")
	}
	return u.Command
}

// counts reports whether the tenant is one that the check is about.
func (u *tenantUse) counts(hadJob bool) bool { return !u.Agent && (!hadJob || u.duringJob) }

func (c *idleHolder) ignores(use *tenantUse) bool {
	matches := func(pattern *regexp.Regexp) bool { return pattern.MatchString(use.Command) }
	return use.Command != "" && slices.ContainsFunc(c.ignore, matches)
}

// replacedBy reports whether another process has been given the PID.
func (u *tenantUse) replacedBy(described record.Tenant) bool {
	return u.Start != 0 && described.Start != 0 && u.Start != described.Start
}

func (u *tenantUse) addPoll(listed record.Listed, poll *state.Poll) {
	u.activityUnknown = lacksSamples(poll) && !deviceIdle(poll)
	if u.activityUnknown || sampledBusy(listed.PID, poll) || listed.Bytes != u.bytes {
		u.lastActive = poll.From
		u.idlePolls = 0
		u.unexplainedPolls = 0
	}

	u.idlePolls++
	deviceBusy := poll.Rates.Error == "" && poll.Busy > dutySlack
	if deviceBusy && !slices.ContainsFunc(poll.Samples, func(s record.Sample) bool { return s.SM > 0 }) {
		u.unexplainedPolls++
	}
	u.bytes = listed.Bytes
	u.lastSeen = poll.To
}

func (c *idleHolder) report() report {
	holders := c.findHolders()
	c.findBlockers()
	c.endStretches(true)
	// This is a copy from before any fault, since a holder at the end says nothing of the budget.
	seen := c.evidence

	var blamed []string
	var blamedBytes float64
	for _, holder := range holders {
		if !holder.Ignored {
			blamed = append(blamed, c.describeHolder(holder))
			blamedBytes += holder.Bytes
		}
	}
	if len(blamed) > 0 && !c.jobBlocker.given() {
		sentence := fmt.Sprintf("%s of GPU memory is held by %s: %s.",
			words.Bytes(blamedBytes), words.Count(len(blamed), "idle process"), words.Some(blamed, mostNamed))
		c.fail("idle", sentence,
			"Make each release its memory or exit when its work is done; --ignore excuses one that is meant to stay.")
	}

	subject := "node"
	passed := fmt.Sprintf("No process kept GPU memory while idle for %s.", duration(c.run.Header().Grace))
	switch {
	case c.hadJob:
		subject = "job"
		passed = "The job used the GPU, and left no idle process holding its memory."
	case c.ledger.totals().stretches > 0:
		passed = "No idle process was left holding GPU memory at the end."
	}
	f := c.finding(catalog.IdleHolderCheck, subject, passed, hardlyPolled)
	withholdPass(&f, pollsEndEarly(c.run, c.lastPoll))
	if len(blamed) > 0 && f.Verdict != result.Fail {
		f.Details = append(f.Details, "Idle at the end, and holding GPU memory: "+words.Some(blamed, mostNamed)+".")
	}

	out := report{findings: []result.Finding{f, c.unowned.conclude(c.hadJob)}, charts: c.charts()}
	idling := c.describeIdling()
	overBudget := false
	if c.run.Header().IdleBudget > 0 {
		budget := c.judgeBudget(seen)
		overBudget = budget.Verdict == result.Fail
		out.findings = append(out.findings, budget)
	}
	namedAlready := overBudget || (len(blamed) > 0 && !c.ledger.endedEarlier())
	if !namedAlready {
		out.findings[0].Notes = c.idlingNotes()
	}
	if len(holders) > 0 || idling != nil {
		out.driver = &result.Driver{Holders: holders, Idle: idling}
	}
	return out
}

// findBlockers notes what the run as a whole lacked.
func (c *idleHolder) findBlockers() {
	if c.hadJob && !c.jobUsedGPU && c.judged >= confirmingPolls {
		c.jobBlocker = cmp.Or(c.jobBlocker, reason{
			"the job never used a GPU of this run",
			"Check that it runs on this node, and on the GPUs that --gpu and CUDA_VISIBLE_DEVICES allow.",
		})
	}
	if c.jobRunning {
		c.jobBlocker = cmp.Or(c.jobBlocker, reason{"the job had not ended", "Let the run finish."})
	}
	watched := c.lastPoll - c.firstPoll
	if !c.hadJob && len(c.tenants) > 0 && watched < c.run.Header().Grace {
		c.blocker = reason{
			"the GPU's processes were watched for only " + duration(watched) + ", which is less than the grace",
			"Run for longer, or give a shorter --grace.",
		}
	}
	c.blocker = cmp.Or(c.jobBlocker, c.blocker)
}

// findHolders gives the idle holders, ignored or not, by PID. A tenant that may be one blocks a pass.
func (c *idleHolder) findHolders() []result.Holder {
	processes := slices.SortedFunc(maps.Keys(c.tenants), func(a, b gpuProcess) int {
		return cmp.Or(cmp.Compare(a.pid, b.pid), cmp.Compare(a.gpu, b.gpu))
	})
	var holders []result.Holder
	for _, process := range processes {
		use := c.tenants[process]
		if !use.counts(c.hadJob) {
			continue
		}
		holder := c.asHolder(process, use)
		looksIdle := use.lastSeen-use.lastActive >= c.run.Header().Grace
		switch {
		case looksIdle && 2*use.unexplainedPolls <= use.idlePolls:
			holders = append(holders, holder)
		case holder.Ignored:
			// It does not matter whether it is idle.
		case looksIdle || use.activityUnknown:
			c.blocker = reason{
				fmt.Sprintf("PID %d holds GPU memory, and this GPU does not say which process is busy", holder.PID),
				"Run when the GPU is otherwise idle.",
			}
		case use.FromJob:
			c.blocker = reason{
				nameProcess(holder.PID, use.Command) + " outlived the job and was still using the GPU",
				"Make the job wait for it, or give a longer --grace.",
			}
		}
	}
	return holders
}

func (c *idleHolder) asHolder(process gpuProcess, use *tenantUse) result.Holder {
	return result.Holder{
		PID:         int(process.pid),
		Name:        use.name(),
		GPU:         process.gpu,
		Bytes:       use.knownBytes(),
		IdleSeconds: (use.lastSeen - use.lastActive).Seconds(),
		Parent:      use.Parent,
		Container:   use.Container[:min(shortContainerID, len(use.Container))],
		FromJob:     use.FromJob,
		Ignored:     c.ignores(use),
	}
}

func (c *idleHolder) describeHolder(holder result.Holder) string {
	text := fmt.Sprintf("%s, %.0f MiB, idle for %s",
		nameProcess(holder.PID, holder.Name), holder.Bytes/catalog.MiB, words.Seconds(holder.IdleSeconds))
	if holder.Container != "" {
		text += ", in container " + holder.Container
	}
	switch {
	case holder.FromJob:
		text += ", started by the job"
	case c.hadJob:
		text += ", not a descendant of the job"
	}
	return text
}
