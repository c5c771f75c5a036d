package run

import (
	"context"
	"fmt"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
	"github.com/gpusoak/gpusoak/harness/internal/run/program"
	"github.com/gpusoak/gpusoak/scenarios"
)

const (
	jobPoll = 250 * time.Millisecond
	// graceMargin covers the polls at either end of a wait, so that a holder
	// that was waited out has been seen idle for the whole grace.
	graceMargin = time.Second
	// quietCPU is the share of a core under which a job counts as asleep.
	// Heartbeats of an idle worker pool stay below it.
	quietCPU = 0.1
	// mostGraces bounds the wait for processes that are still busy after their job.
	mostGraces = 3
)

func launches(job *scenarios.Job) bool { return len(job.Command) > 0 || job.Image != "" }

func (r *run) runJob(ctx context.Context, phase scenarios.Phase) error {
	grace := r.Scenario.Grace + graceMargin
	if !launches(phase.Job) {
		sleep(ctx, grace) // the node is inspected as it is
		return nil
	}
	r.tenants.beginJob()
	r.event(record.JobStarted, phase.Name, "the job started")
	job, err := r.launcher.Launch(ctx, "job-"+phase.Name, phase.Job.Program, 0)
	if err != nil {
		return fmt.Errorf("start the job of phase %q: %w", phase.Name, err)
	}
	r.tenants.job.Store(job)
	stop := func() {
		if err := job.Stop(); err != nil {
			r.event(record.Unkillable, phase.Name, "the job, "+err.Error())
		}
	}
	if phase.Job.Wait {
		r.leftovers = append(r.leftovers, stop)
	} else {
		defer stop()
	}
	if r.followJob(ctx, phase, job, grace) && phase.Job.Wait {
		r.outwaitHolders(ctx, grace)
	} else if !phase.Job.Wait {
		<-ctx.Done()
	}
	return nil
}

// followJob reports whether the job exited. One that is waited for is also
// over once it has used the GPU and then left both GPU and CPU alone.
func (r *run) followJob(ctx context.Context, phase scenarios.Phase, job *program.Running, grace time.Duration) bool {
	var quiet <-chan time.Time
	if phase.Job.Wait {
		ticker := time.NewTicker(graceMargin)
		defer ticker.Stop()
		quiet = ticker.C
	}
	awake, cpu := time.Now(), int64(0)
	for {
		select {
		case end := <-job.Ended:
			if end.OK {
				r.event(record.JobSucceeded, phase.Name, "the job "+end.Text)
			} else {
				r.event(record.JobFailed, phase.Name, "the job "+job.Describe(end))
			}
			return true
		case <-ctx.Done():
			r.event(record.JobStopped, phase.Name, "the job was still running when its time was up")
			return false
		case <-quiet:
		}
		before := cpu
		if cpu = treeCPU(job); float64(cpu-before) > quietCPU*float64(graceMargin.Milliseconds()) {
			awake = time.Now()
		}
		if used, _, idle := r.tenants.sinceJob(); used && idle >= grace && time.Since(awake) >= grace {
			r.event(record.JobQuiet, phase.Name, fmt.Sprintf("the job is alive but has used neither GPU nor CPU for %s", r.Scenario.Grace))
			return false
		}
	}
}

func treeCPU(job *program.Running) (millis int64) {
	root := job.Keeper
	if root == 0 {
		root = job.PID
		stat, _ := proc.System.Stat(root)
		millis = stat.CPUMillis
	}
	for _, stat := range proc.System.Descendants(root) {
		millis += stat.CPUMillis
	}
	return millis
}

// outwaitHolders gives what a job left on the GPU its grace to go away.
func (r *run) outwaitHolders(ctx context.Context, grace time.Duration) {
	for ended := time.Now(); sleep(ctx, jobPoll); {
		_, holding, idle := r.tenants.sinceJob()
		waited := time.Since(ended)
		if !holding && waited >= settleTime || waited >= grace && idle >= grace || waited >= mostGraces*grace {
			return
		}
	}
}
