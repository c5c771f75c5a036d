// Package model is the behaviour of a GPU driver: memory, time slicing,
// utilization sampling and what each PID namespace is told. It does no I/O,
// reads no clock and is not safe for concurrent use.
//
// The figures are NVML's answers on driver 580.178.04. The memory's size is an H100's.
// Power and temperature are those of an H200, which has the same chip.
//
// # Memory
//
// Each device has 81,559 MiB. A process takes 518 MiB for its context, and its allocations
// rounded up to 2 MiB. The device's used memory is a few MiB over its processes' sum, and
// in NVML's first version of the call 480 MiB more. A dead process is gone after 0.11 s.
//
// # Utilization
//
// A kernel spins for the nanoseconds in its first parameter, plus 0.5 ms for each other
// context that is busy. A device's utilization is the share of the last 200 ms in which
// any kernel ran.
//
// Each 200 ms is credited whole to one process, so two with duties of 10 and 30 average
// 14 and 23, against 15 and 22 on hardware. A reply averages up to 20 s, comes in changing
// order, and is NOT_FOUND when nothing is new. An idle process reads 0 when it is alone,
// and is left out beside busy ones.
//
// # Power and temperature
//
// An idle device has 81 W and 37 °C, and one with a context 125 W and 38 °C. Utilization
// adds up to 275 W and 9 °C. That part is invented, so that the figures move.
//
// # PID namespaces
//
// The host sees every process by its host PID. Any other namespace is a container, which
// is told what the [Profile] says. An answer in container PIDs has only that container's processes.
package model
