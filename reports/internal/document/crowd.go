package document

import "slices"

// A terminal is read from its end, where a thousand passing pods would hide the few that leak.
const (
	// crowd is the most subjects of a log that a terminal shows whole, unless it is verbose.
	crowd = 40
	// shownOfCrowd is how many of a crowd are written in full, and how many follow the failures in the summary.
	shownOfCrowd = 10
)

func (r run) isCrowded() bool {
	return r.format == Text && !r.verbose && r.Run == nil && len(r.byAgent) > crowd
}

// summarized is the subjects that get a line in the summary, and a remark on the others.
func (r run) summarized() (shown []agentFindings, remarks []string) {
	passing := slices.IndexFunc(r.byAgent, func(a agentFindings) bool { return a.status() != Fail })
	if !r.isCrowded() || passing < 0 || passing+shownOfCrowd >= len(r.byAgent) {
		return r.byAgent, nil
	}
	var others statusCounts
	for _, a := range r.byAgent[passing+shownOfCrowd:] {
		others[a.status()]++
	}
	return r.byAgent[:passing+shownOfCrowd], []string{"--verbose lists the other subjects (" + others.String() + ")."}
}

// crowdNote says that open findings were left out.
func (r run) crowdNote() string {
	left := len(r.open()) - r.writtenInFull()
	return textIf(r.isCrowded() && left > 0, "--verbose writes out "+count(left, "more finding")+" like those above.")
}
