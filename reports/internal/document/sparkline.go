package document

import (
	"math"
	"slices"
)

// sparklines has a row for each series that has an open finding or a note, and
// when verbose for the others after them. A crowd has none, so that its report ends with the summary.
func (r run) sparklines() Block {
	t := newTable("Series",
		textColumn("File"), textColumn("Subject"), textColumn("Metric"),
		numberColumn("First"), textColumn("Shape"), numberColumn("Last"), textColumn("Leak check"))
	for _, s := range r.charts.byAttention() {
		if r.isCrowded() || !r.verbose && r.charts.attention(s) == routine {
			break
		}
		unit := SeriesUnit(s)
		add := func(name string, values []float64, status string) {
			t.add(
				fileLabel(r.Result, s.Source), s.Subject, name,
				unit.Format(values[0]), sparkline(s.Seconds, values, r.most.sparkCells), unit.Format(last(values)),
				status)
		}
		status := ""
		if f := r.charts.leakOf(s); f != nil {
			status = findingStatus(*f).String()
		}
		if s.Held == nil {
			add(metricName(s.Metric), s.Values, status)
			continue
		}
		add(heldLabel, s.Held, status)
		add(residentLabel, s.Values, "")
	}
	return t
}

func last(values []float64) float64 { return values[len(values)-1] }

// leastRange is the smallest share of its level that a sparkline's height
// stands for. Without it, one page of jitter would look like a leak.
const leastRange = 0.01

// sparkline draws at least one value as a line of block characters, spaced by time.
func sparkline(seconds, values []float64, cells int) string {
	known := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	if len(known) == 0 {
		return ""
	}
	low := slices.Min(known)
	high := slices.Max(known)
	height := max(high-low, leastRange*math.Abs(high))

	blocks := []rune("▁▂▃▄▅▆▇█")
	line := make([]rune, cells)
	for cell, value := range cellValues(seconds, values, cells) {
		line[cell] = blocks[0]
		share := (value - low) / height
		if share > 0 {
			line[cell] = blocks[int(math.Round(min(share, 1)*float64(len(blocks)-1)))]
		}
	}
	return string(line)
}

// cellValues divides the time into cells, and gives the highest value in each. A
// cell without a sample lies on the line between its neighbours, so that a gap in
// a steady rise does not look like a plateau.
func cellValues(seconds, values []float64, cells int) []float64 {
	span := last(seconds) - seconds[0]
	highest := make([]float64, cells)
	next := 0 // the first sample that no cell has taken yet
	previous := values[0]
	for cell := range highest {
		end := seconds[0] + span*float64(cell+1)/float64(cells)
		isLast := cell == cells-1
		highest[cell] = previous
		if next > 0 && next < len(values) && seconds[next] > end {
			gap := seconds[next] - seconds[next-1]
			highest[cell] += (values[next] - previous) * (end - seconds[next-1]) / gap
		}
		for first := next; next < len(values) && (seconds[next] <= end || isLast); next++ {
			previous = values[next]
			if next == first || previous > highest[cell] {
				highest[cell] = previous
			}
		}
	}
	return highest
}
