package result

import (
	"math"
	"strconv"
	"strings"
)

// Format writes an amount of the metric for people, to about three digits:
// "1.5 MiB" for bytes, and a bare number for a count.
func (m Metric) Format(amount float64) string {
	if m != Memory && m != GPUMemory {
		return digits(amount)
	}
	units := []string{"B", "KiB", "MiB", "GiB", "TiB"}
	// What would round to 1024 of one unit is 1 of the next.
	for math.Round(math.Abs(amount)) >= 1024 && len(units) > 1 {
		amount, units = amount/1024, units[1:]
	}
	return digits(amount) + " " + units[0]
}

func digits(v float64) string {
	places := 0
	switch size := math.Abs(v); {
	case size < 0.0005:
		return "0"
	case size < 1:
		places = 3
	case size < 10:
		places = 2
	case size < 100:
		places = 1
	}
	text := strconv.FormatFloat(v, 'f', places, 64)
	if places > 0 {
		text = strings.TrimRight(strings.TrimRight(text, "0"), ".")
	}
	return text
}
