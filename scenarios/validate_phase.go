package scenarios

import (
	"math"

	"github.com/gpusoak/gpusoak/scenarios/internal/wording"
	"github.com/gpusoak/gpusoak/scenarios/internal/yamlstruct"
)

// A rate's interval must be a duration that a timer can wait for.
const (
	slowestRate Rate = 1.0 / (7 * 24 * 3600)
	fastestRate Rate = 1e6
)

// leastMemoryLimit leaves room for an allocation beside a CUDA context, which takes over 500 MiB on large cards.
const leastMemoryLimit Size = 1 << 30

func (v validator) phase(at yamlstruct.Path, p *Phase, inject Inject) {
	v.duration(at.Key("duration"), p.Duration)
	if p.Duration == 0 && (p.Job == nil || !p.Job.Wait) {
		v.fail(at.Key("duration"),
			"a phase needs a duration above zero, such as 30s, unless its job has \"wait: true\"")
	}
	for i, worker := range p.Workers {
		v.worker(at.Key("workers").Item(i), worker)
	}
	if p.Churn != nil {
		v.churn(at.Key("churn"), p.Churn)
	}
	if p.Scrapes != 0 {
		v.rate(at.Key("scrapes"), p.Scrapes)
	}
	if p.Job != nil {
		if !p.Job.launched() && !p.Job.Wait {
			v.fail(at.Key("job"),
				"a job needs a command or an image, or \"wait: true\" to take its command from the command line")
		}
		v.program(at.Key("job"), &p.Job.Program)
	}
	if p.Action != nil {
		v.action(at.Key("action"), p.Action)
	}
	if limit := at.Key("utilization_cap"); p.UtilizationCap != 0 || v.written(limit) {
		v.utilizationCap(limit, p, inject)
	}
	if tolerance := at.Key("cap_tolerance"); p.CapTolerance != 0 || v.written(tolerance) {
		v.capTolerance(tolerance, p)
	}
	if limit := at.Key("memory_limit"); p.MemoryLimit != 0 || v.written(limit) {
		v.memoryLimit(limit, p, inject)
	}
}

func (v validator) utilizationCap(at yamlstruct.Path, p *Phase, inject Inject) {
	v.inRange(at, "Phase.utilization_cap", p.UtilizationCap)
	if !inject.given() {
		v.fail(at,
			"nothing would enforce the cap; give the limiter's library or settings under inject, as preload or env")
	}
	if p.hasOtherLoad() {
		v.fail(at, "a capped phase runs one flat-out worker of its own; "+
			"move workers, churn, job and action to another phase")
	}
}

func (v validator) capTolerance(at yamlstruct.Path, p *Phase) {
	v.inRange(at, "Phase.cap_tolerance", p.CapTolerance)
	if p.UtilizationCap == 0 {
		v.fail(at, "the phase has no cap to exceed; give it utilization_cap, or remove this")
	} else if p.UtilizationCap+p.CapTolerance >= 100 {
		v.fail(at, "a cap of %d with %d more allows a GPU that is always busy; keep their sum under 100",
			p.UtilizationCap, p.CapTolerance)
	}
}

func (v validator) memoryLimit(at yamlstruct.Path, p *Phase, inject Inject) {
	if p.MemoryLimit < leastMemoryLimit {
		v.fail(at, "it leaves too little beside a CUDA context; use %s or more", formatSize(leastMemoryLimit))
	}
	if !inject.given() {
		v.fail(at,
			"nothing would enforce the limit; give the limiter's library or settings under inject, as preload or env")
	}
	if p.hasOtherLoad() || p.UtilizationCap != 0 {
		v.fail(at, "a phase with a memory limit runs workers of its own; "+
			"move workers, churn, job, action and utilization_cap to another phase")
	}
}

func (p *Phase) hasOtherLoad() bool {
	return len(p.Workers) > 0 || p.Churn != nil || p.Job != nil || p.Action != nil
}

func (v validator) worker(at yamlstruct.Path, w Worker) {
	v.allocation(at.Key("memory"), w.Memory)
	v.inRange(at.Key("duty"), "Worker.duty", w.Duty)
	if !madeOf(w.Container, "_.-") {
		v.fail(at.Key("container"), "%s cannot name a container; use letters, digits, _, . and -",
			wording.Quote(w.Container))
	}
}

func (v validator) churn(at yamlstruct.Path, c *Churn) {
	if c.Rate == 0 {
		v.fail(at.Key("rate"), "churn needs a rate above zero, such as 2/s, 30/min or max")
	} else {
		v.rate(at.Key("rate"), c.Rate)
	}
	v.inRange(at.Key("parallel"), "Churn.parallel", c.Parallel)
	v.duration(at.Key("lifetime"), c.Lifetime)
	v.allocation(at.Key("memory"), c.Memory)
	v.inRange(at.Key("duty"), "Churn.duty", c.Duty)
	v.optional(at.Key("containers"), "Churn.containers", c.Containers)

	exits := v.keys["Churn.exits"].Values
	if len(c.Exits) == 0 {
		v.fail(at.Key("exits"), "empty; list at least one of %s", wording.And(exits))
	}
	for i, exit := range c.Exits {
		v.oneOf(at.Key("exits").Item(i), exit, exits)
	}
}

func (v validator) allocation(at yamlstruct.Path, size Size) {
	if size <= 0 {
		v.fail(at, "a worker needs memory above zero, such as 256MiB")
	}
}

func (v validator) rate(at yamlstruct.Path, rate Rate) {
	inRange := rate >= slowestRate && rate <= fastestRate
	if !inRange && !math.IsInf(float64(rate), 1) {
		v.fail(at, "%s is out of range; use 1/week to %s, or max", formatRate(rate), formatRate(fastestRate))
	}
}
