// Package workloads puts load on GPUs for package harness: workers of known
// size and duty, churn, and the runtimes that they run in.
//
// # Not for outside use
//
// Only [Clean] and [ErrNoEngine] are meant for other programs. Every other name
// is exported because package harness needs it, and says "Not for outside use".
// Those names keep working as they were released, but they depend on private
// commands of the gpusoak binary, and nothing will be added to them for other
// callers. To put load on a GPU, describe it with package scenarios and run it
// with package harness.
package workloads
