package checks

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

func init() { register(catalog.RunValidCheck, newRunValid) }

const (
	// failedShare of the workers may fail without the load being in doubt.
	failedShare = 0.05
	// reachedShare of a churn or scrape rate must be reached. Agents are judged
	// by the load that ran, so a smaller shortfall only weakens the run.
	reachedShare = 0.5
	// heldShare of a phase is the least for which its workers must have had the
	// GPU. One that is slow to start still gets there, but only to be stopped.
	// A warm-up is exempt: its workers may queue for the driver behind its churn.
	heldShare = 0.1
	// mostFlaws bounds the flaws that a finding lists, apart from how the run ended.
	mostFlaws = 20
)

const (
	resumeOrRerun = "Take it to its end with gpusoak run --resume and its directory, or run it again."
)

// runValid checks that the run finished, got the load that it asked for, and was
// sampled throughout. It never fails, because a run that went wrong shows nothing about the node.
type runValid struct {
	run   *state.Run
	flaws []reason

	workers      workerCount
	firstFailure string

	actions   actionLoads
	elsewhere answeredElsewhere
	loads     []*phaseLoad // in the order that they first ran
	// current is nil between phases.
	current      *phaseLoad
	currentSince record.Millis
	// These are the counts as the current stage began. A stage that is cut off is
	// run again on resumption, so it is not held to the load that it missed.
	loadAtStart    phaseLoad
	workersAtStart workerCount
}

type workerCount struct{ ended, failed int }

// phaseLoad is the load that a phase asked for and got, over all its repeats.
type phaseLoad struct {
	record.Phase
	seconds float64
	// wanted steady workers were asked for, and stayed of them reached the GPU and did not fail.
	wanted, stayed int
	// heldSeconds is the time on the GPU, summed over the steady workers.
	heldSeconds float64
	churned     int
	scrapes     float64
	jobUsedGPU  bool
}

func newRunValid(run *state.Run) check {
	return &runValid{run: run, actions: actionLoads{run: run}, elsewhere: newAnsweredElsewhere(run)}
}

func (c *runValid) addFlaw(flaw reason) {
	if flaw.given() && len(c.flaws) < mostFlaws && !slices.Contains(c.flaws, flaw) {
		c.flaws = append(c.flaws, flaw)
	}
}

func (c *runValid) observe(row *record.Row, poll *state.Poll) {
	c.actions.observe(row)
	c.elsewhere.observe(row)
	switch {
	case row.Phase != nil:
		c.endStage()
		c.beginStage(row.Phase)
	case row.Worker != nil:
		c.addWorkerStep(row.Worker)
	case row.Event != nil:
		c.addEvent(row.Event)
	case c.current == nil:
		// What follows is load, which counts only during a phase.
	case fromHost(poll) && poll.TenantGrew():
		c.current.jobUsedGPU = true
	case row.Scrape != nil && row.Scrape.Error == "" && isScrapedAsAsked(c.run.Agent(row.Scrape.Agent)):
		c.current.scrapes++
	}
}

// isScrapedAsAsked is false for a traced agent, which is scraped only as fast as the tracing lets it answer.
func isScrapedAsAsked(agent *state.Agent) bool { return agent == nil || !agent.Described().Trace }

func (c *runValid) endStage() {
	if c.current != nil {
		c.current.seconds += (c.run.Now() - c.currentSince).Seconds()
		c.current = nil
	}
}

func (c *runValid) beginStage(stage *record.Phase) {
	if !c.run.UnderLoad() {
		return
	}
	at := slices.IndexFunc(c.loads, func(load *phaseLoad) bool { return load.Index == stage.Index })
	if at < 0 {
		at = len(c.loads)
		c.loads = append(c.loads, &phaseLoad{Phase: *stage})
	}
	c.current = c.loads[at]
	c.currentSince = c.run.Now()
	c.loadAtStart = *c.current
	c.workersAtStart = c.workers
	c.current.wanted += stage.Workers
}

func (c *runValid) addWorkerStep(step *record.Worker) {
	if step.State == record.Ended {
		c.workers.ended++
		if step.Error != "" {
			c.workers.failed++
			if c.workers.failed == 1 {
				c.firstFailure = step.Error
			}
		}
	}
	if w := c.run.Worker(step.ID); w != nil && c.current != nil {
		c.current.addWorkerStep(w, step.State)
	}
}

func (l *phaseLoad) addWorkerStep(w *state.Worker, step record.WorkerState) {
	churn := w.Row().Churn
	switch {
	case step == record.Ready && churn:
		l.churned++
	case step == record.Ready:
		l.stayed++
	case step == record.Ended && !churn && w.ReadyAt() > 0:
		l.heldSeconds += (cmp.Or(w.StoppingAt(), w.EndedAt()) - w.ReadyAt()).Seconds()
		// Among thousands of churned workers, the failure of a steady one would not show in the total.
		if w.Failed() && w.StoppingAt() == 0 {
			l.stayed--
		}
	}
}

func (c *runValid) addEvent(event *record.Event) {
	switch event.Kind {
	case record.Resumed:
		if c.current != nil {
			*c.current = c.loadAtStart
			c.workers = c.workersAtStart
			c.current = nil
		}
	case record.Damage:
		c.addFlaw(reason{"part of the record is damaged (" + event.Text + ")", "Run it again."})
	case record.AgentBlind:
		c.addFlaw(reason{event.Subject + " " + event.Text, "Run the agent where it can see the workers."})
	case record.JobFailed:
		c.addFlaw(reason{fmt.Sprintf("in phase %s %s", event.Subject, event.Text), fixTheJob})
	case record.Unkillable:
		c.addFlaw(reason{
			"a process could not be killed (" + event.Text + ")",
			"It is most likely stuck in the driver: see dmesg.",
		})
	}
}

func (c *runValid) report() report {
	c.endStage()
	if flaw := c.endFlaw(); flaw.given() {
		c.flaws = slices.Insert(c.flaws, 0, flaw)
	}
	c.addFlaw(gpuLoss(c.run))
	c.judgeLoad()
	if len(c.run.Agents()) > 0 {
		c.addFlaw(seriousGaps(c.run, "samples of the agents", c.run.TickGaps()))
	}
	if catalog.NeedsNVML(c.run.Header().Checks) {
		c.addFlaw(seriousGaps(c.run, "polls of NVML", c.run.PollGaps(record.Host)))
	}

	f := result.Finding{Check: catalog.RunValidCheck, Subject: wholeRun, Verdict: result.Pass}
	done, failures := c.actions.describe()
	f.Summary = c.describePass(done)
	f.Notes = slices.Concat(failures, c.describeJobsOffGPU())
	if len(c.flaws) > 0 {
		first := c.flaws[0]
		f = inconclusive(catalog.RunValidCheck, wholeRun, "This run cannot pass, because "+first.why+".", first.next)
		for _, flaw := range c.flaws[1:] {
			f.Details = append(f.Details, "Also, "+flaw.why+".")
		}
	}
	return report{findings: []result.Finding{f}}
}

// endFlaw gives a reason unless the run and its rows both reach the planned end.
func (c *runValid) endFlaw() reason {
	end, ended := c.run.End()
	switch {
	case c.run.Live():
		return reason{"it is still going", "Judge it again when it has ended."}
	case !ended:
		return reason{"it has no end: gpusoak was killed, or the machine went down", resumeOrRerun}
	case end.Cut != "" && hasGPUFault(c.run):
		return reason{"it stopped early, as " + end.Cut, recoverTheGPU}
	case end.Cut != "":
		return reason{"it stopped early, as " + end.Cut, resumeOrRerun}
	case c.run.Truncated():
		return reason{
			fmt.Sprintf("its rows end after %s of its %s", duration(c.run.Now()), duration(end.At)),
			"Copy the whole run directory, or run it again.",
		}
	}
	return reason{}
}

func (c *runValid) describePass(actionsDone []string) string {
	text := "The run finished after " + duration(c.run.Now())
	if c.run.Resumptions() > 0 {
		times := words.Count(c.run.Resumptions(), "time")
		text += fmt.Sprintf(" (it was resumed %s, after %s in all)", times, duration(c.run.Downtime()))
	}
	if c.run.ReadyWorkers() > 0 {
		text += ", " + words.Count(c.run.ReadyWorkers(), "worker") + " reached the GPU"
	}
	if c.workers.failed > 0 {
		text += fmt.Sprintf(" (%d failed: %s)", c.workers.failed, c.firstFailure)
	}
	for _, clause := range actionsDone {
		text += ", " + clause
	}
	return text + ", and sampling had no serious gap."
}

func (c *runValid) judgeLoad() {
	if float64(c.workers.failed) > failedShare*float64(c.workers.ended) {
		workers := words.Count(c.workers.ended, "worker")
		why := fmt.Sprintf("%d of %s failed (%s)", c.workers.failed, workers, c.firstFailure)
		c.addFlaw(reason{why, c.workerAdvice()})
	}
	if !c.run.Complete() {
		return
	}
	var pages float64
	for _, agent := range c.run.Agents() {
		if agent.Described().Scrape != "" && isScrapedAsAsked(agent) {
			pages++
		}
	}
	sample := c.run.Header().Sample
	advice := c.workerAdvice()
	for _, load := range c.loads {
		c.addFlaw(cmp.Or(load.workerShortfall(advice), c.jobShortfall(load), load.scrapeShortfall(pages, sample)))
	}
	for _, load := range c.actions.all {
		c.addFlaw(cmp.Or(load.shortfall(), c.elsewhere.shortfall(load.trigger)))
	}
}

// workerShortfall takes the advice to give for workers that did not reach the GPU.
func (l *phaseLoad) workerShortfall(advice string) reason {
	switch {
	case float64(l.stayed) < (1-failedShare)*float64(l.wanted):
		const format = "only %d of the %d workers of phase %s reached the GPU and stayed"
		return reason{fmt.Sprintf(format, l.stayed, l.wanted, l.Name), advice}
	case !l.Warmup && l.heldSeconds < heldShare*l.seconds*float64(l.Workers):
		const format = "the workers of phase %s were so slow to start that they had the GPU for %s of its %s"
		return reason{
			fmt.Sprintf(format, l.Name, words.Seconds(l.heldSeconds/float64(l.Workers)), words.Seconds(l.seconds)),
			"Give the phase more time, or fewer workers.",
		}
	case l.Churn && l.churned == 0:
		return reason{"no process of phase " + l.Name + " reached the GPU", advice}
	case float64(l.churned)+1 < reachedShare*l.ChurnRate*l.seconds:
		const format = "phase %s churned %.2g processes a second, of the %.3g asked for"
		return reason{
			fmt.Sprintf(format, l.Name, float64(l.churned)/l.seconds, l.ChurnRate),
			"Ask for a lower rate or for rate: max, or raise parallel.",
		}
	}
	return reason{}
}

// jobsAreTriggers reports whether a job can test an agent without a GPU, as a loop of requests does.
func (c *runValid) jobsAreTriggers() bool {
	checks := c.run.Header().Checks
	return len(c.run.Agents()) > 0 &&
		slices.Contains(checks, catalog.LeakCheck) && !slices.Contains(checks, catalog.IdleHolderCheck)
}

func (c *runValid) describeJobsOffGPU() (notes []string) {
	for _, load := range c.loads {
		if load.Job && !load.jobUsedGPU {
			notes = append(notes, "The job of phase "+load.Name+" used no GPU of this run, "+
				"so this run says nothing of its GPU load. For the cost of each request or signal, make it an action.")
		}
	}
	return notes
}

func (c *runValid) jobShortfall(l *phaseLoad) reason {
	if !l.Job || l.jobUsedGPU || c.jobsAreTriggers() {
		return reason{}
	}
	return reason{
		"the job of phase " + l.Name + " never used a GPU of this run",
		"Check that it runs on this node's GPUs.",
	}
}

// scrapeShortfall takes the number of agents that are scraped. A phase that doubled the
// usual one scrape a sample still sets scrapes apart from time, whatever it asked for.
func (l *phaseLoad) scrapeShortfall(pages float64, sample record.Millis) reason {
	belowAsked := l.scrapes+1 < reachedShare*l.ScrapeRate*l.seconds*pages
	belowDouble := l.scrapes < 2*l.seconds/sample.Seconds()*pages
	if l.Warmup || pages == 0 || !belowAsked || !belowDouble {
		return reason{}
	}
	const format = "phase %s made %.2g scrapes a second, of the %.3g asked for"
	return reason{
		fmt.Sprintf(format, l.Name, l.scrapes/l.seconds/pages, l.ScrapeRate),
		"If the page answers, it is too slow for that rate: ask for a lower one.",
	}
}
