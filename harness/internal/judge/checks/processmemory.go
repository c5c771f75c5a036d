package checks

import (
	"fmt"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

type processMemory struct {
	*knowledge
	vantages byVantage[sizing]
}

type sizing struct {
	evidence
	overhead float64
	// Figures that are joined by index are wrong only while the orders differ,
	// which need not be for several polls in a row.
	polls, wrong int
}

func newProcessMemory(k *knowledge) check { return &processMemory{k, byVantage[sizing]{}} }

var noFigures = problem{"NVML says that the memory of each process is not available", "This GPU or driver cannot answer that; leave the check out of the scenario's checks."}

// figures gives the listed memory of the steady workers, and false if NVML has none.
func (v *view) figures() (figures []figure, available bool) {
	for _, w := range v.steady {
		e, listed := v.find(w)
		if listed && e.Bytes == record.Unavailable {
			return nil, false
		}
		if listed {
			figures = append(figures, figure{w, float64(e.Bytes)})
		}
	}
	return figures, true
}

func (c *processMemory) observe(_ *record.Row, v *view) {
	if v == nil || v.Vantage == record.Neighbour {
		return
	}
	s := c.vantages.at(v.Vantage)
	if !s.usable(v) {
		return
	}
	figures, available := v.figures()
	if !available {
		s.obstacle = noFigures
	}
	// While workers come or go, a sum or a swap can involve one that is not
	// among the figures, and would be given the wrong name.
	if len(figures) == 0 || v.changing {
		return
	}
	for _, f := range figures {
		c.compare(f.worker, v.Vantage).ReportedBytes = &f.reported
	}
	fault := diagnose(figures)
	if varied(figures) {
		if s.judged++; fault == "" {
			s.overhead = figures[0].overhead()
		}
	}
	if s.polls++; fault != "" {
		s.wrong++
	}
	often := fault != "" && s.wrong >= lasting && float64(s.wrong) >= wrongShare*float64(s.polls)
	if s.persists(v.GPU, fault != "", persistent) || often {
		next := c.blameDriver()
		if fault == zeroFault && v.Vantage == record.Inside {
			next = c.advise(zeroMemory)
		}
		s.fail("wrong", fmt.Sprintf("%s, NVML %s.", from(v.Vantage), describeFault(fault, figures)), next)
	}
}

func (c *processMemory) findings() []result.Finding {
	if host := c.vantages.at(record.Host); len(host.faults) == 0 {
		c.driver().ContextBytes = host.overhead
	}
	return c.eachVantage(catalog.ProcessMemoryCheck, func(vantage string) result.Finding {
		s := c.vantages.at(vantage)
		passed := fmt.Sprintf("%s, NVML gave each worker its allocation plus the same %s of context.", from(vantage), words.Bytes(s.overhead))
		return s.finding(catalog.ProcessMemoryCheck, vantage, passed, sameSizes)
	}, record.Neighbour)
}
