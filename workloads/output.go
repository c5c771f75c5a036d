package workloads

import "github.com/gpusoak/gpusoak/workloads/internal/cause"

// CauseFinder is given a program's output, and picks the line that says why it ended.
//
// Not for outside use.
type CauseFinder = cause.Finder

// CauseQuote is the line that a [CauseFinder] picked.
//
// Not for outside use.
type CauseQuote = cause.Quote
