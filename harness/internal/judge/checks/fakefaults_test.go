package checks_test

import "github.com/gpusoak/gpusoak/harness/internal/record"

// These change a healthy poll as a faulty driver or agent would.

func runningSum(p *record.Poll) {
	for i := 1; i < len(p.Processes); i++ {
		p.Processes[i].Bytes += p.Processes[i-1].Bytes
	}
}

func swapEnds(p *record.Poll) {
	if last := len(p.Processes) - 1; last > 0 {
		p.Processes[0].Bytes, p.Processes[last].Bytes = p.Processes[last].Bytes, p.Processes[0].Bytes
	}
}

func giveEach(bytes uint64) func(*record.Poll) {
	return func(p *record.Poll) {
		for i := range p.Processes {
			p.Processes[i].Bytes = bytes
		}
	}
}

func addUnownedMemory(p *record.Poll) { p.Used += 700 * mib }

func sampleAs(percent uint32) func(*record.Poll) {
	return func(p *record.Poll) {
		for i := range p.Samples {
			p.Samples[i].SM = percent
		}
	}
}

func dropFirst(p *record.Poll) { p.Processes = p.Processes[min(1, len(p.Processes)):] }
