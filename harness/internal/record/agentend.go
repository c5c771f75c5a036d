package record

// AgentEnd is how an agent's first process ended. Only an agent that allows restarts has it recorded.
type AgentEnd struct {
	// Exit is nil if nothing could tell, as for another program's child on most kernels.
	Exit *Exit `json:"exit,omitempty"`
	// Launched is set if gpusoak started it.
	Launched bool `json:"launched,omitempty"`
	// ByEngine is set if Docker or Kubernetes runs it, or it is the whole of a memory cgroup.
	// Those report each kill for lack of memory.
	ByEngine bool `json:"by_engine,omitempty"`
}

// InOrder reports whether the process succeeded, or was asked to end.
func (e Exit) InOrder() bool {
	// A program that catches SIGHUP exits with 128 and its number.
	const hungUp = 129
	return e.Succeeded() || e.WasAskedToEnd() || e.Code == hungUp
}

// WasKilled reports whether SIGKILL ended the process or, if it is a shell or an init, its program.
func (e Exit) WasKilled() bool {
	const killed = 137
	return e.Signal == "SIGKILL" || e.Code == killed
}
