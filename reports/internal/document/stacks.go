package document

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/sanitize"
)

const (
	// mostStacks is how many of a finding's sites get a short stack under it.
	mostStacks = 3
	// A short stack has the site's own frame, with so many frames inside and outside it.
	innerFrames = 2
	outerFrames = 3
	// A name is cut to so many characters, since that of a C++ template can fill a screen.
	shortName = 120
	pageName  = 240
	longName  = 1000
)

// Stack is the calls that lead to a site, the innermost first.
type Stack struct {
	Title  string
	Frames []Frame
}

// Frame is one call, or a count of the calls that are left out.
type Frame struct {
	Function string
	// Place is a file and a line, or else a library. It may be empty.
	Place string
	// Own marks the frame that the site is named for.
	Own bool
}

// String is the title, and a line for each frame.
func (s Stack) String() string {
	lines := []string{s.Title}
	for _, f := range s.Frames {
		lines = append(lines, f.Marker()+f.String())
	}
	return strings.Join(lines, "\n")
}

// Marker is two characters that go before a frame in plain text.
func (f Frame) Marker() string { return cmp.Or(textIf(f.Own, "> "), "  ") }

// String is as in "collect at /src/exporter.c:85".
func (f Frame) String() string { return join(" at ", f.Function, f.Place) }

// SiteName is as in "exporter.c:85 (collect)".
func SiteName(s result.Site) string {
	function := s.Function
	// The stack has a Go function's whole import path.
	if path.Ext(s.File) == ".go" {
		function = path.Base(function)
	}
	function = sanitize.Clip(function, shortName)
	if s.File == "" {
		return function
	}
	return fileAndLine(path.Base(s.File), s.Line) + inParentheses(function)
}

func fileAndLine(file string, line int) string {
	return file + textIf(file != "" && line > 0, ":"+strconv.Itoa(line))
}

// siteGrowth is as in "584 KiB/h, 166 B per poll", and is empty for a cache.
func siteGrowth(s result.Site) string {
	if s.PerHour == nil {
		return ""
	}
	growth := rate(bytesUnit, s.PerHour.Value)
	if s.Trigger != nil && isCounted(*s.Trigger) {
		growth += ", " + cost(bytesUnit, *s.Trigger)
	}
	return growth
}

// framesOf cuts each name to so many characters.
func framesOf(s result.Site, longest int) []Frame {
	own := slices.IndexFunc(s.Stack, func(f result.Frame) bool { return f.Function == s.Function && f.Line == s.Line })
	frames := make([]Frame, len(s.Stack))
	for i, f := range s.Stack {
		frames[i] = Frame{
			Function: sanitize.Clip(f.Function, longest),
			Place:    sanitize.Clip(cmp.Or(fileAndLine(f.File, f.Line), f.Module), longName),
			Own:      i == own,
		}
		// A function with no name goes by its file and line, which need not be said twice.
		if frames[i].Place == frames[i].Function {
			frames[i].Place = ""
		}
	}
	return frames
}

// aroundOwn keeps the frames next to the site's own, and counts the others.
func aroundOwn(frames []Frame) []Frame {
	leftOut := func(n int) []Frame {
		if n == 0 {
			return nil
		}
		return []Frame{{Function: "… " + count(n, "more frame")}}
	}
	own := slices.IndexFunc(frames, func(f Frame) bool { return f.Own })
	from := max(0, own-innerFrames)
	to := min(len(frames), from+innerFrames+1+outerFrames)
	return slices.Concat(leftOut(from), frames[from:to], leftOut(len(frames)-to))
}

// openSites are those of a finding that leak or may.
func openSites(f result.Finding) []result.Site {
	return slices.DeleteFunc(slices.Clone(f.Sites), func(s result.Site) bool { return s.Verdict == result.Pass })
}

func stackTitle(s result.Site) string { return join(": ", SiteName(s), siteGrowth(s)) }

// shortStacks has the fastest few of a finding's open sites.
func shortStacks(f result.Finding) []Stack {
	sites := openSites(f)
	var stacks []Stack
	for _, s := range sites[:min(len(sites), mostStacks)] {
		stacks = append(stacks, Stack{Title: stackTitle(s), Frames: aroundOwn(framesOf(s, shortName))})
	}
	return stacks
}

// WholeStacks has every frame of each of the case's open sites.
func (c Case) WholeStacks() []Stack {
	var stacks []Stack
	for _, s := range openSites(c.judged) {
		stacks = append(stacks, Stack{Title: stackTitle(s), Frames: framesOf(s, longName)})
	}
	return stacks
}
