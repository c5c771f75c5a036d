package logs

import (
	"github.com/gpusoak/gpusoak/harness/internal/logs/formats"
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
)

// ReadMetrics reads series that came from a Prometheus server, as Read does a saved answer.
// The options must be valid.
func ReadMetrics(metrics []formats.Metric, options Options) (*Log, error) {
	collector := samples.NewCollector(samples.Options(options))
	if err := formats.ReadMetrics(metrics, collector); err != nil {
		return nil, err
	}
	return collector.Finish()
}
