package data

import (
	"encoding/xml"
	"io"
	"strconv"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/digest"
)

type testSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	totals
	Suite testSuite `xml:"testsuite"`
}

type totals struct {
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Skipped  int    `xml:"skipped,attr"`
	Seconds  string `xml:"time,attr,omitempty"`
}

type testSuite struct {
	Name string `xml:"name,attr"`
	totals
	Timestamp  string     `xml:"timestamp,attr,omitempty"`
	Host       string     `xml:"hostname,attr,omitempty"`
	Properties []property `xml:"properties>property"`
	Cases      []testCase `xml:"testcase"`
	Output     string     `xml:"system-out"`
}

type property struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type testCase struct {
	Class   string   `xml:"classname,attr"`
	Name    string   `xml:"name,attr"`
	Failure *outcome `xml:"failure"`
	Error   *outcome `xml:"error"`
	Skipped *outcome `xml:"skipped"`
	Output  string   `xml:"system-out,omitempty"`
}

type outcome struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// JUnit writes a case for each finding and each unreadable file. It expects
// strings that package plain has made harmless.
func JUnit(w io.Writer, r *result.Result, inconclusiveFails bool) error {
	suite := describe(r)
	class := classPrefix(r.Simulated)
	for _, f := range digest.Sorted(r.Findings) {
		suite.add(findingCase(class, f, inconclusiveFails))
	}
	for _, s := range digest.Unreadable(r) {
		suite.add(testCase{Class: class + "read", Name: s.Name, Error: &outcome{Message: s.Error, Type: "unreadable", Text: s.Error}})
	}
	return suite.write(w)
}

// classPrefix carries the warning, since many viewers show nothing but class and name.
func classPrefix(simulated bool) string {
	if simulated {
		return "gpusoak.simulated."
	}
	return "gpusoak."
}

func (s *testSuite) write(w io.Writer) error {
	encoded, err := xml.MarshalIndent(testSuites{Name: "gpusoak", totals: s.totals, Suite: *s}, "", "  ")
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, xml.Header+string(encoded)+"\n")
	return err
}

func describe(r *result.Result) testSuite {
	suite := testSuite{
		Name:   digest.Name(r) + digest.Qualifiers(r),
		Output: digest.OfVerdict(r.Verdict).Label() + ": " + digest.Headline(r),
		Properties: []property{
			{"verdict", string(r.Verdict)},
			{"complete", strconv.FormatBool(r.Complete)},
			{"provisional", strconv.FormatBool(r.Provisional)},
			{"simulated", strconv.FormatBool(r.Simulated)},
		},
	}
	for _, fact := range append(digest.Caveats(r), digest.Facts(r)...) {
		suite.Output += "\n" + fact.Label + ": " + fact.Value
	}
	if run := r.Run; run != nil {
		suite.Seconds = strconv.FormatFloat(run.Seconds, 'f', 3, 64)
		suite.Timestamp = run.Started.UTC().Format("2006-01-02T15:04:05") // Ant's schema allows no zone
		suite.Properties = append(suite.Properties, property{"rerun", run.Rerun})
	}
	if r.Node != nil {
		suite.Host = r.Node.Host
	}
	return suite
}

func (s *testSuite) add(c testCase) {
	s.Cases = append(s.Cases, c)
	s.Tests++
	switch {
	case c.Failure != nil:
		s.Failures++
	case c.Error != nil:
		s.Errors++
	case c.Skipped != nil:
		s.Skipped++
	}
}

func findingCase(class string, f result.Finding, inconclusiveFails bool) testCase {
	c := testCase{Class: class + f.Check, Name: digest.Join(" in ", digest.Title(f), f.Source)}
	text := digest.Join("\n", append([]string{f.Summary}, f.Details...)...)
	if f.Next != "" {
		text += "\nNext: " + f.Next
	}
	switch status := digest.Of(f); {
	case status == digest.Pass:
		c.Output = text
	case status == digest.Fail, status == digest.Inconclusive && inconclusiveFails:
		c.Failure = &outcome{Message: f.Summary, Type: status.String(), Text: text}
	case status == digest.Accepted:
		c.Skipped = &outcome{Message: "accepted: " + f.Accepted, Text: text}
	default:
		c.Skipped = &outcome{Message: "inconclusive: " + f.Summary, Text: text}
	}
	return c
}
