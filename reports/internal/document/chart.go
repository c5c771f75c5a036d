package document

import (
	"math"
	"strconv"
)

// Chart says what to draw. The page's script gets it as JSON, and draws it when it
// scrolls into view. Every line is given here: the script only stacks layers and computes pixels.
type Chart struct {
	ID      string  `json:"-"` // for links to it
	Title   string  `json:"-"`
	Caption string  `json:"-"`
	Status  *Status `json:"-"`
	Small   bool    `json:"-"`

	X Axis `json:"x"`
	Y Axis `json:"y"`
	// Charts of one group share a cursor and a zoom. Empty is no group.
	Group  string  `json:"group,omitempty"`
	Shaded bool    `json:"shaded,omitempty"` // with the document's phases
	At     Numbers `json:"at"`               // the x of the traces' values, ascending
	Traces []Trace `json:"traces"`
	// Layers are filled areas under the traces, each on top of the one before.
	Layers []Trace `json:"layers,omitempty"`
	Guides []Guide `json:"guides,omitempty"`
	Marks  []Marks `json:"marks,omitempty"`
}

// AxisUnit decides how an axis writes its numbers. It is one of the constants
// below, or a metric's unit. The script writes a unit that it does not know as a count.
type AxisUnit string

const (
	bytesAxis   = AxisUnit(bytesUnit)
	countAxis   = AxisUnit(countUnit)
	percentAxis = AxisUnit("percent")
	elapsedAxis = AxisUnit("elapsed") // in seconds
	dateAxis    = AxisUnit("date")    // in seconds since 1970, shown in UTC
)

// Axis covers the traces, and the values in Include.
type Axis struct {
	Unit    AxisUnit `json:"unit"`
	Label   string   `json:"label"`
	Include Numbers  `json:"include,omitempty"`
}

// Trace is measured values, one for each of the chart's At.
type Trace struct {
	Label  string  `json:"label"`
	Values Numbers `json:"values"`
	Points bool    `json:"points,omitempty"` // markers, with no line between them
	Faint  bool    `json:"faint,omitempty"`  // in grey, as the background to another
	// Idle has the start and the end of each span of x in which a layer is hatched as idle.
	Idle []Numbers `json:"idle,omitempty"`
}

// Guide is a line to read the traces against, through X and Y.
type Guide struct {
	Kind  GuideKind `json:"kind"`
	Label string    `json:"label"`
	X     Numbers   `json:"x"`
	Y     Numbers   `json:"y"`
}

// GuideKind is how a guide is drawn. Each kind of line has its own dash pattern.
type GuideKind string

const (
	trendLine     GuideKind = "trend"
	forecastLine  GuideKind = "forecast"
	limitLine     GuideKind = "limit"
	referenceLine GuideKind = "reference"
	filledBand    GuideKind = "band"
)

// intervalBand is a 95% interval, as a filled polygon.
func intervalBand(x, y Numbers) Guide {
	return Guide{Kind: filledBand, Label: "95% interval", X: x, Y: y}
}

// Marks are labelled vertical lines.
type Marks struct {
	Label string  `json:"label"`
	At    Numbers `json:"at"`
}

// Numbers are encoded to three decimals, or three digits if that is more, and with
// null for NaN, which a chart shows as a gap.
type Numbers []float64

// MarshalJSON implements json.Marshaler.
func (n Numbers) MarshalJSON() ([]byte, error) {
	out := []byte{'['}
	for i, value := range n {
		if i > 0 {
			out = append(out, ',')
		}
		rounded := math.Round(value*1000) / 1000
		switch {
		case math.IsNaN(rounded) || math.IsInf(rounded, 0):
			out = append(out, "null"...)
		case math.Abs(value) < 1:
			out = strconv.AppendFloat(out, value, 'g', 3, 64)
		default:
			out = strconv.AppendFloat(out, rounded, 'f', -1, 64)
		}
	}
	return append(out, ']'), nil
}
