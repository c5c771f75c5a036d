package samples

import "github.com/gpusoak/gpusoak/harness/internal/logs/numbers"

// Conventions are what a format implies about its values, and its text leaves
// unsaid. The zero value implies nothing.
type Conventions struct {
	// Format is the name of the format, as a result gives it.
	Format string
	// FreeForm is set when a person, not a tool, chose the names of the columns.
	FreeForm bool

	// BareUnit is the unit of memory figures that are printed without one.
	BareUnit numbers.Unit
	// SmallestBare is the least figure that can be in the BareUnit. A smaller one was converted to some other unit.
	SmallestBare float64
	// Units says what spellings such as kB mean.
	Units numbers.UnitMeanings

	// NeverGroups is set when thousands are never separated, so that a point or a
	// comma is always the decimal mark.
	NeverGroups bool
	// WholeNumbers is set when memory is never printed with a fraction.
	WholeNumbers bool
	// SignificantDigits is how many digits a value has before the zeros at its end
	// are dropped. Zero takes the digits as they are printed.
	SignificantDigits int
	// RoundsLargeValues is set when a value in a larger unit may really have lost its
	// fraction. Otherwise "1 GiB" after "998 MiB" has only lost zeros.
	RoundsLargeValues bool

	// ZeroMeansGone is set when zero memory stands for a kernel thread, a zombie or a
	// stopped container. As a sample, that would look like memory given back.
	ZeroMeansGone bool
	// PerGPU is set when memory is the GPU's, and each moment has a row for each GPU.
	PerGPU bool
	// EachPID is set when a new PID under an old name is another job, and not a restart.
	EachPID bool
	// SkipsUnitless is set when a series with no unit may be left out, with a note,
	// if others have one. Otherwise a series that is named as memory must have a unit.
	SkipsUnitless bool
}
