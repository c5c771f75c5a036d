package page

import (
	"math"
	"strconv"

	"github.com/gpusoak/gpusoak/reports/internal/digest"
)

// Chart says what to draw; assets/charts.js draws it when it scrolls into view.
// Every line in it is given here: the script computes nothing but pixels.
type Chart struct {
	ID      string         `json:"-"` // for links to it
	Title   string         `json:"-"`
	Caption string         `json:"-"`
	Status  *digest.Status `json:"-"`
	Small   bool           `json:"-"`

	X Axis `json:"x"`
	Y Axis `json:"y"`
	// Charts of one group share a cursor and a zoom. Empty is no group.
	Group  string  `json:"group,omitempty"`
	Shaded bool    `json:"shaded,omitempty"` // with the frame's spans
	At     Numbers `json:"at"`               // the x of the traces' values, ascending
	Traces []Trace `json:"traces"`
	Guides []Guide `json:"guides,omitempty"`
	Marks  []Marks `json:"marks,omitempty"`
}

// Unit decides how an axis writes its numbers.
type Unit string

// Elapsed is in seconds, and Date in seconds since 1970, shown in UTC.
const (
	Bytes   Unit = "bytes"
	Count   Unit = "count"
	Percent Unit = "percent"
	Elapsed Unit = "elapsed"
	Date    Unit = "date"
)

// Axis covers the traces, and the values in Include.
type Axis struct {
	Unit    Unit    `json:"unit"`
	Label   string  `json:"label"`
	Include Numbers `json:"include,omitempty"`
}

// Trace is measured values, one for each of the chart's At.
type Trace struct {
	Label  string  `json:"label"`
	Values Numbers `json:"values"`
	Points bool    `json:"points,omitempty"` // markers, with no line between them
}

// Guide is a line to read the traces against, through X and Y. Each kind has a
// dash pattern of its own.
type Guide struct {
	Kind  GuideKind `json:"kind"`
	Label string    `json:"label"`
	X     Numbers   `json:"x"`
	Y     Numbers   `json:"y"`
}

// GuideKind is how a guide is drawn.
type GuideKind string

// A Band is a filled polygon; the others are lines.
const (
	Trend     GuideKind = "trend"
	Forecast  GuideKind = "forecast"
	Limit     GuideKind = "limit"
	Reference GuideKind = "reference"
	Band      GuideKind = "band"
)

// Marks are labelled vertical lines.
type Marks struct {
	Label string  `json:"label"`
	At    Numbers `json:"at"`
}

// Numbers encode briefly, to three decimals, and with null for NaN, which a
// chart shows as a gap.
type Numbers []float64

// MarshalJSON implements json.Marshaler.
func (n Numbers) MarshalJSON() ([]byte, error) {
	out := []byte{'['}
	for i, v := range n {
		if i > 0 {
			out = append(out, ',')
		}
		if v = math.Round(v*1000) / 1000; math.IsNaN(v) || math.IsInf(v, 0) {
			out = append(out, "null"...)
		} else {
			out = strconv.AppendFloat(out, v, 'f', -1, 64)
		}
	}
	return append(out, ']'), nil
}
