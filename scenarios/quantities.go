package scenarios

import (
	"time"

	"github.com/gpusoak/gpusoak/scenarios/internal/quantity"
)

// ParseSize reads a size such as 512MiB, 512Mi, 1.5g or 500 MB. MB is decimal;
// MiB, Mi and a bare m are binary.
func ParseSize(text string) (Size, error) {
	bytes, err := quantity.Size(text)
	return Size(bytes), err
}

// ParseDuration reads a duration such as 90s, 1h30m, 3d or 2 weeks.
func ParseDuration(text string) (time.Duration, error) {
	return quantity.Duration(text)
}

// ParseRate reads a rate such as 20/s, 1/5s or max.
func ParseRate(text string) (Rate, error) {
	perSecond, err := quantity.Rate(text)
	return Rate(perSecond), err
}

func formatSize(size Size) string { return quantity.FormatSize(int64(size)) }

func formatRate(rate Rate) string { return quantity.FormatRate(float64(rate)) }
