package data

import (
	"encoding/xml"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/reports/internal/document"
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

// JUnit writes a test case for each of the document's cases and each file that was not read.
func JUnit(w io.Writer, d document.Document, inconclusiveFails bool) error {
	// Many viewers show nothing but a case's class and name, so the class carries this warning.
	classPrefix := "gpusoak."
	if d.Suite.Simulated {
		classPrefix += "simulated."
	}
	suite := newSuite(d)
	for _, c := range d.Suite.Cases {
		suite.add(newCase(classPrefix, c, inconclusiveFails))
	}
	for _, file := range d.Suite.Unread {
		unreadable := &outcome{Message: file.Error, Type: "unreadable", Text: file.Error}
		suite.add(testCase{Class: classPrefix + "read", Name: file.Name, Error: unreadable})
	}

	encoded, err := xml.MarshalIndent(testSuites{Name: "gpusoak", totals: suite.totals, Suite: suite}, "", "  ")
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, xml.Header+string(encoded)+"\n")
	return err
}

// newSuite has no cases yet.
func newSuite(d document.Document) testSuite {
	suite := testSuite{Name: d.Title(), Host: d.Suite.Host, Output: d.Status.Label() + ": " + d.Headline()}
	for _, fact := range d.Suite.Properties {
		suite.Properties = append(suite.Properties, property{Name: fact.Label, Value: fact.Value})
	}
	for _, fact := range slices.Concat(d.Caveats, d.Suite.Facts) {
		suite.Output += "\n" + fact.Label + ": " + fact.Value
	}
	if run := d.Suite.Run; run != nil {
		suite.Seconds = strconv.FormatFloat(run.Seconds, 'f', 3, 64)
		suite.Timestamp = run.Started.UTC().Format("2006-01-02T15:04:05") // Ant's schema allows no zone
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

func newCase(classPrefix string, c document.Case, inconclusiveFails bool) testCase {
	test := testCase{Class: classPrefix + c.Check, Name: c.Title}
	text := explanation(c)
	switch {
	case c.Status == document.Pass && c.SkipAs != "" && text != "":
		test.Skipped = &outcome{Message: c.SkipAs + ": " + c.Summary, Text: text}
	case c.Status == document.Pass:
		test.Output = text
	case c.Status == document.Fail, c.Status == document.Inconclusive && inconclusiveFails:
		test.Failure = &outcome{Message: c.Summary, Type: c.Status.String(), Text: text}
	case c.Status == document.Accepted:
		test.Skipped = &outcome{Message: "accepted: " + c.Accepted, Text: text}
	default:
		test.Skipped = &outcome{Message: "inconclusive: " + c.Summary, Text: text}
	}
	return test
}

// explanation is a finding's summary, details, notes and next step, a line each, and then its stacks.
func explanation(f document.Case) string {
	lines := append([]string{f.Summary}, f.Details...)
	text := strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
	for _, note := range f.Notes {
		text += "\nNote: " + note
	}
	if f.Next != "" {
		text += "\nNext: " + f.Next
	}
	for _, stack := range f.WholeStacks() {
		text += "\n\n" + stack.String()
	}
	return text
}
