package checks

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// failedShare of the workers may fail without the load being in doubt.
	failedShare = 0.05
	// reachedShare of a churn or scrape rate must be reached. Agents are
	// judged by the load that ran, so a shortfall weakens the run and no more.
	reachedShare = 0.5
	// heldShare of a phase is the least for which its workers must have had the
	// GPU. One that is slow to start still gets there, but only to be stopped.
	// A warm-up is exempt: its workers may queue for the driver behind its churn.
	heldShare = 0.1
)

const goOn = "Take it to its end with gpusoak run --resume and its directory, or run it again."

// runValid never fails: a run that went wrong shows nothing about the node.
type runValid struct {
	*knowledge
	problems []problem

	workers, failed int
	failure         string
	loads           map[int]*load // by phase
	order           []*load
	current         *load
	from            record.Millis
	// atStart is the counts as the current stage began. One that is cut off is
	// run again, and what it lacked is no fault of the load.
	atStart struct {
		load
		workers, failed int
	}
}

// load is what a phase asked for and got, over all its repeats.
type load struct {
	record.Phase
	seconds         float64
	held            float64 // seconds on the GPU, summed over the steady workers
	wanted          int     // steady workers
	steady, churned int
	scrapes         float64
	jobUsedGPU      bool
}

func newRunValid(k *knowledge) check { return &runValid{knowledge: k, loads: map[int]*load{}} }

func (c *runValid) add(what, next string) {
	const most = 20
	if p := (problem{what, next}); len(c.problems) < most && !slices.Contains(c.problems, p) {
		c.problems = append(c.problems, p)
	}
}

func (c *runValid) observe(row *record.Row, poll *view) {
	switch {
	case poll != nil && poll.Vantage == record.Host:
		if c.current != nil && poll.strangerGrew {
			c.current.jobUsedGPU = true
		}
	case row.Is(record.Resumed) && c.current != nil:
		*c.current, c.workers, c.failed = c.atStart.load, c.atStart.workers, c.atStart.failed
		c.current = nil
	case row.Phase != nil:
		c.takeStage(row.Phase)
	case row.Worker != nil:
		c.takeWorker(row.Worker)
	case row.Scrape != nil && row.Scrape.Error == "" && c.current != nil:
		c.current.scrapes++
	case row.Event != nil:
		c.takeEvent(row.Event)
	}
}

func (c *runValid) takeStage(stage *record.Phase) {
	if c.current != nil {
		c.current.seconds += (c.now - c.from).Seconds()
	}
	if c.current, c.from = nil, c.now; !c.loaded() {
		return
	}
	if c.loads[stage.Index] == nil {
		c.loads[stage.Index] = &load{Phase: *stage}
		c.order = append(c.order, c.loads[stage.Index])
	}
	c.current = c.loads[stage.Index]
	c.atStart.load, c.atStart.workers, c.atStart.failed = *c.current, c.workers, c.failed
	c.current.wanted += stage.Workers
}

func (c *runValid) takeWorker(step *record.Worker) {
	switch w := c.workerByID[step.ID]; {
	case step.State == record.Ended:
		if c.workers++; step.Error != "" {
			if c.failed++; c.failed == 1 {
				c.failure = step.Error
			}
			// Among thousands of churned workers, the loss of a phase's own would not show.
			if w != nil && c.current != nil && !w.Churn && w.ready > 0 && w.stopping == 0 {
				c.current.steady--
			}
		}
		if w != nil && c.current != nil && !w.Churn && w.ready > 0 {
			c.current.held += (cmp.Or(w.stopping, w.ended) - w.ready).Seconds()
		}
	case step.State != record.Ready || w == nil || c.current == nil:
	case w.Churn:
		c.current.churned++
	default:
		c.current.steady++
	}
}

func (c *runValid) takeEvent(e *record.Event) {
	switch e.Kind {
	case record.Damage:
		c.add("part of the record is damaged ("+e.Text+")", "Run it again.")
	case record.AgentBlind:
		c.add(e.Subject+" "+e.Text, "Run the agent where it can see the workers.")
	case record.JobFailed:
		c.add(fmt.Sprintf("in phase %s %s", e.Subject, e.Text), "Make the job work first; its output is under "+record.LogDir+"/ in the run directory.")
	case record.Unkillable:
		c.add("a process could not be killed ("+e.Text+")", "It is most likely stuck in the driver: see dmesg.")
	}
}

func (c *runValid) findings() []result.Finding {
	c.takeStage(&record.Phase{})
	before := c.problems
	c.problems = nil
	switch {
	case c.Live:
		c.add("it is still going", "Judge it again when it has ended.")
	case c.End == nil:
		c.add("it has no end: gpusoak was killed, or the machine went down", goOn)
	case c.End.Cut != "":
		c.add("it stopped early, as "+c.End.Cut, goOn)
	case c.truncated():
		c.add(fmt.Sprintf("its rows end after %s of its %s", words.Seconds(c.now.Seconds()), words.Seconds(c.End.At.Seconds())), "Copy the whole run directory, or run it again.")
	}
	c.problems = append(c.problems, before...)
	c.weighLoad()
	if len(c.watched) > 0 {
		c.weighGaps("samples of the agents", c.ticks)
	}
	if catalog.NeedsNVML(c.Header.Checks) {
		c.weighGaps("polls of NVML", c.polls[record.Host])
	}
	f := result.Finding{Check: catalog.RunValidCheck, Subject: "run", Verdict: result.Pass, Summary: c.describe()}
	if len(c.problems) > 0 {
		f.Verdict, f.Summary, f.Next = result.Inconclusive, "The run cannot earn a pass: "+c.problems[0].what+".", c.problems[0].next
		for _, p := range c.problems[1:] {
			f.Details = append(f.Details, "Also, "+p.what+".")
		}
	}
	return []result.Finding{f}
}

func (c *runValid) describe() string {
	said := "The run finished after " + words.Seconds(c.now.Seconds())
	if len(c.cold) > 0 {
		said += fmt.Sprintf(" (it was resumed %s, after %s in all)", words.Count(len(c.cold), "time"), words.Seconds(c.away.Seconds()))
	}
	if c.readied > 0 {
		said += ", " + words.Count(c.readied, "worker") + " reached the GPU"
	}
	if c.failed > 0 {
		said += fmt.Sprintf(" (%d failed: %s)", c.failed, c.failure)
	}
	return said + ", and sampling had no serious gap."
}

func (c *runValid) weighLoad() {
	if float64(c.failed) > failedShare*float64(c.workers) {
		c.add(fmt.Sprintf("%d of %s failed (%s)", c.failed, words.Count(c.workers, "worker"), c.failure), "Free the GPU, or ask for less of its memory.")
	}
	if !c.complete() {
		return
	}
	scraped := 0
	for _, a := range c.watched {
		if a.Scrape != "" {
			scraped++
		}
	}
	for _, l := range c.order {
		switch {
		case float64(l.steady) < (1-failedShare)*float64(l.wanted):
			c.add(fmt.Sprintf("only %d of the %d workers of phase %s reached the GPU and stayed", l.steady, l.wanted, l.Name), "Free the GPU, or ask for less of its memory.")
		case !l.Warmup && l.held < heldShare*l.seconds*float64(l.Workers):
			c.add(fmt.Sprintf("the workers of phase %s were so slow to start that they had the GPU for %s of its %s", l.Name, words.Seconds(l.held/float64(l.Workers)), words.Seconds(l.seconds)),
				"Give the phase more time, or fewer workers.")
		case l.Churn && l.churned == 0:
			c.add("no process of phase "+l.Name+" reached the GPU", "Free the GPU, or ask for less of its memory.")
		case float64(l.churned)+1 < reachedShare*l.ChurnRate*l.seconds:
			c.add(fmt.Sprintf("phase %s churned %.2g processes a second, of the %.3g asked for", l.Name, float64(l.churned)/l.seconds, l.ChurnRate),
				"Ask for a lower rate or for rate: max, or raise parallel.")
		case l.Job && !l.jobUsedGPU:
			c.add("the job of phase "+l.Name+" never used a GPU of this run", "Check that it runs on this node's GPUs.")
		case !l.Warmup && l.scrapes+1 < reachedShare*l.ScrapeRate*l.seconds*float64(scraped) && l.scrapes < 2*l.seconds/c.Header.Sample.Seconds()*float64(scraped):
			c.add(fmt.Sprintf("phase %s made %.2g scrapes a second, of the %.3g asked for", l.Name, l.scrapes/l.seconds/float64(scraped), l.ScrapeRate),
				"If the page answers, it is too slow for that rate: ask for a lower one.")
		}
	}
}

func (c *runValid) weighGaps(what string, g gaps) {
	if lack := g.lack(what, c.now); lack.what != "" {
		c.add(lack.what, lack.next)
	}
}
