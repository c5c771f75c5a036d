// Package trend tells a leak from warm-up, caches and noise. It knows no file
// format, no clock and no wording. The estimators are in package fit, the rules
// are the tables in rules.go, and the numbers that they turn on are in
// thresholds.go and fit/settings.go, each with its reason.
//
// # Margins
//
// The catalog gives each metric a least leak and a stable margin, as an amount
// and as a share of the series' level. The larger applies, and at least 2.5 times
// the last printed digit. A run's level is its resident memory, of which at most
// 128 MiB beyond the judged values count. A budget replaces both margins.
//
// # Against time
//
// The floor of a series is the minimum of each of 6 to 24 blocks. Its slope is
// fitted under nine correlations between neighbours, from none to nearly a random
// walk, and the fits are averaged by likelihood. That is done in four windows:
// the last 30%, 50%, 75% and 100% of the run.
//
// The floor rises like a leak if, in some window, it gains the least leak with
// 99.5% probability, keeps 60% of its early pace, still rises at the end, is not
// one jump, and outruns its own wandering. Steps are a leak if four lasting ones
// keep coming, or three double in size and spacing. A series is stable if a late
// window excludes the stable margin with 95% probability.
//
// # Restarts
//
// Each life of a process is judged apart. Lives that this leaves open, or that
// hold under a tenth of the samples, are pooled by age. The pool leaks if its mean
// does, the lives agree, each grows gradually, and longer lives do not level off.
// Two samples a life cannot tell a leak from warm-up, so that takes three.
//
// Restarts that nothing recorded are inferred from falls of a quarter or more
// between two samples. A container's ID records none, since Docker keeps it. Here
// a deep fall leaves under half, and slow teeth last over five minutes:
//
//   - Falls from within 5% of the limit are restarts, in any run or log.
//   - In a log without PIDs that is not of a heap, so are three or more falls that
//     are deep and slow, and up to six that are deep or slow.
//   - Up to six other falls in a log without PIDs may be restarts or garbage
//     collections, so steady growth between them is inconclusive. The same holds
//     for deep falls in any other log and, without PIDs, for slow ones from one height.
//   - Anything else is taken for garbage collections.
//
// # Triggers
//
// A phased run sets the growth from each rest's minimum to the next against the
// events of that phase. A log with running totals is cut into 24 parts and fitted
// alike. The growth is a leak if all of these hold:
//
//   - It recurs: the median repeat grows, and late ones keep 60% of the early
//     pace, by the clock or by the driving events. One large release is discounted.
//   - It is enough: the least leak in all, or twice that for a trigger that makes garbage.
//   - It is real: a cost for each event fits far better than no growth, under
//     heavy-tailed noise. Under one stable margin a repeat, it must also creep
//     and not jump. Three margins a repeat need no model, and two repeats need that much.
//
// The likeliest set of up to three triggers is taken to drive it. If others fit
// nearly as well, or memory outlives the rests, all are candidates. So is a log's
// total that keeps within 5% of the pace of time or of another total. A trigger is
// never named if some phase leaves under a fifth of its cost in every repeat, where
// that would have shown. The interval of a cost is Student's t over the repeats,
// and its bound allows for the 128 KiB that an allocator can absorb unseen.
//
// Growth can show in a later phase than its cause. spill.go gives it back to an
// action whose work runs on, and refill.go to the phase that emptied an
// allocator's cache. An agent can also free memory after its rest has ended, on
// a starved node or in a rest of under a second, since NVML's utilization lags by
// up to 0.4 s. The leak is then still found, but its trigger may not be.
//
// # What each rule earns
//
// BenchmarkAblation switches off each rule, and each special case that passes
// through guard, and judges the generated series and the stored logs and runs
// again. A rule that changes no verdict there gives a more exact reason. One that
// has no figures in docs/method.md always holds, or needs what those series lack.
package trend
