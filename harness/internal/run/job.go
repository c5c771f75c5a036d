package run

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/program"
	"github.com/gpusoak/gpusoak/harness/internal/run/sleep"
	"github.com/gpusoak/gpusoak/scenarios"
)

const (
	// tenantCheckEvery is how often the processes that a job left behind are checked on.
	tenantCheckEvery = 250 * time.Millisecond
	// quietCheckEvery is how often a job that is waited for is checked for having gone quiet.
	quietCheckEvery = time.Second
	// graceMargin covers the polls at either end of a wait, so that an idle tenant
	// has been seen idle for the whole grace.
	graceMargin = time.Second
	// quietCPU is the share of a core under which a job counts as asleep.
	// Heartbeats of an idle worker pool stay below it.
	quietCPU = 0.1
	// mostGraces bounds the wait for processes that are still busy after their job.
	mostGraces = 3
)

func (r *runner) runJob(ctx context.Context, phase scenarios.Phase) error {
	grace := r.Scenario.Grace + graceMargin
	if !launches(phase.Job.Program) {
		sleep.For(ctx, grace) // with no command, the node is observed as it is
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
	if !phase.Job.Wait {
		r.followJob(ctx, phase, job, grace)
		<-ctx.Done()
		stop()
		return nil
	}
	r.jobStops = append(r.jobStops, stop)
	if exited := r.followJob(ctx, phase, job, grace); exited {
		r.awaitJobTenants(ctx, grace)
	}
	return nil
}

// followJob records how a job ends, and reports whether it exited. One that is waited
// for is also over once it has used the GPU and then left both GPU and CPU alone.
func (r *runner) followJob(ctx context.Context, phase scenarios.Phase, job *program.Running, grace time.Duration) bool {
	var checkQuiet <-chan time.Time
	if phase.Job.Wait {
		ticker := time.NewTicker(quietCheckEvery)
		defer ticker.Stop()
		checkQuiet = ticker.C
	}
	lastAwake := time.Now()
	var lastCPU time.Duration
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
		case <-checkQuiet:
		}
		cpu := r.jobCPU(job)
		if float64(cpu-lastCPU) > quietCPU*float64(quietCheckEvery) {
			lastAwake = time.Now()
		}
		lastCPU = cpu
		gpu := r.tenants.sinceJob()
		if gpu.used && gpu.idle >= grace && time.Since(lastAwake) >= grace {
			text := fmt.Sprintf("the job is alive but has used neither GPU nor CPU for %s", r.Scenario.Grace)
			r.event(record.JobQuiet, phase.Name, text)
			return false
		}
	}
}

// jobCPU is the CPU time of all of a job's processes, with those that have ended.
func (r *runner) jobCPU(job *program.Running) time.Duration {
	// In a container there is no keeper, and the top process is the job's own.
	root := cmp.Or(job.Keeper, job.PID)
	top, _ := r.proc.Stat(root)
	millis := top.ReapedCPUMillis
	if job.Keeper == 0 {
		millis += top.CPUMillis
	}
	for _, stat := range r.proc.Descendants(root) {
		millis += stat.CPUMillis + stat.ReapedCPUMillis
	}
	return time.Duration(millis) * time.Millisecond
}

// awaitJobTenants gives the processes that a job left on the GPU their grace to go away.
func (r *runner) awaitJobTenants(ctx context.Context, grace time.Duration) {
	ended := time.Now()
	for sleep.For(ctx, tenantCheckEvery) {
		gpu := r.tenants.sinceJob()
		waited := time.Since(ended)
		allGone := !gpu.holding && waited >= settleTime
		allIdle := waited >= grace && gpu.idle >= grace
		if allGone || allIdle || waited >= mostGraces*grace {
			return
		}
	}
}
