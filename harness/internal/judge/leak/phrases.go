package leak

import "github.com/gpusoak/gpusoak/harness/internal/catalog"

// phrases are the words for a metric's growth.
type phrases struct {
	// grows follows the subject, as "leaks memory" does.
	grows string
	// fault is the noun for such growth.
	fault string
	// advice replaces the usual next step after a failure, if it is set.
	advice string
}

const leakFault = "leak"

// otherPhrases are for the metrics that do not leak, though they may grow.
var otherPhrases = map[catalog.MetricName]phrases{
	catalog.Files: {
		grows:  "keeps adding to its disk files",
		fault:  "growth",
		advice: "Rotate or cap the files, or have the program write less.",
	},
	catalog.CPU:           {grows: "uses more and more CPU", fault: "growth"},
	catalog.ScrapeLatency: {grows: "answers scrapes more and more slowly", fault: "growth"},
}

func phrasesFor(metric catalog.Metric) phrases {
	if p, listed := otherPhrases[metric.Name]; listed {
		return p
	}
	return phrases{grows: "leaks " + metric.Noun, fault: leakFault}
}
