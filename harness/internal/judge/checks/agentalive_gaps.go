package checks

import (
	"fmt"

	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
)

// unseenRestarts counts the times that a resumed run found another process in an attached agent's place.
type unseenRestarts struct {
	count int
	// tops are the processes so far that have no parent in the agent.
	tops map[processIdentity]bool
	// resumed is set from a resumption until the agent's first process is listed again.
	resumed bool
}

type processIdentity struct {
	pid   int
	start uint64
}

func (u *unseenRestarts) addProcess(process *record.Process) {
	if process.Parent != 0 && !process.Heir {
		return
	}
	identity := processIdentity{process.PID, process.Start}
	if u.resumed && len(u.tops) > 0 && !u.tops[identity] {
		u.count++
	}
	u.resumed = false
	if u.tops == nil {
		u.tops = map[processIdentity]bool{}
	}
	u.tops[identity] = true
}

// notes is empty for a launched agent, which starts again with each resumption.
func (u *unseenRestarts) notes(agent *state.Agent) []string {
	if u.count == 0 || !agent.Described().Attached {
		return nil
	}
	return []string{fmt.Sprintf("%s started again while gpusoak was not running, %s. A reboot does that, "+
		"and so does a crash, which the run would not have seen.", agent.Name(), words.Count(u.count, "time"))}
}
