package run

import "context"

// surveyCalls is where the calls of the nvml-calls check are made. None is made yet.
func (r *runner) surveyCalls(context.Context) {}
