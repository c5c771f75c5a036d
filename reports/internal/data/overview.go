package data

import (
	"io"
	"slices"
	"strconv"

	"github.com/gpusoak/gpusoak/reports/internal/digest"
)

// OverviewJUnit writes a case for each item of a report about several runs. It
// expects strings that package plain has made harmless.
func OverviewJUnit(w io.Writer, o digest.Overview, inconclusiveFails bool) error {
	suite := testSuite{
		Name: o.Title(), Output: o.Status.Label() + ": " + o.Headline(),
		Properties: []property{{"verdict", o.Status.String()}, {"simulated", strconv.FormatBool(o.Simulated)}},
	}
	for _, fact := range slices.Concat(o.Caveats, o.Facts) {
		suite.Output += "\n" + fact.Label + ": " + fact.Value
	}
	for _, item := range o.Items {
		c := findingCase(classPrefix(o.Simulated), item.Finding, inconclusiveFails)
		// What still fails is no failure of the comparison, and must not look like a pass.
		if c.Name = item.Title; item.Status != digest.Pass && c.Output != "" {
			c.Skipped, c.Output = &outcome{Message: item.Label + ": " + item.Summary, Text: c.Output}, ""
		}
		suite.add(c)
	}
	return suite.write(w)
}
