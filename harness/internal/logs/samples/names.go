package samples

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
)

// nameChains gives each series its plain name, with only as many labels as it takes
// to tell it from the others of its metric.
func nameChains(chains []chain) []string {
	type nameAndMetric struct {
		name   string
		metric catalog.MetricName
	}
	hasSeveralColumns := metricsWithSeveralColumns(chains)
	names := make([]string, len(chains))
	groups := map[nameAndMetric][]int{}
	for i, lives := range chains {
		t := lives.last()
		names[i] = t.plainName(hasSeveralColumns[t.Column.Metric])
		key := nameAndMetric{names[i], t.Column.Metric}
		groups[key] = append(groups[key], i)
	}
	for _, group := range groups {
		if len(group) == 1 {
			continue
		}
		var labels [][]string
		for _, i := range group {
			labels = append(labels, chains[i].labels())
		}
		for member, label := range Distinguish(labels) {
			i := group[member]
			names[i] = chains[i].last().withLabel(names[i], label)
		}
	}
	return names
}

func metricsWithSeveralColumns(chains []chain) map[catalog.MetricName]bool {
	firstKeys := map[catalog.MetricName]string{}
	several := map[catalog.MetricName]bool{}
	for _, lives := range chains {
		col := lives[0].Column
		firstKey, seen := firstKeys[col.Metric]
		if !seen {
			firstKeys[col.Metric] = col.Key
		} else if firstKey != col.Key {
			several[col.Metric] = true
		}
	}
	return several
}

// plainName is the name in the track's rows, or else one from its column.
func (t *Track) plainName(amongSeveralColumns bool) string {
	col := t.Column
	subject := ""
	if amongSeveralColumns || col.Rank == column.Unnamed || col.Labels != nil {
		subject = col.Subject
	}
	isWholeGPU := t.Conventions.PerGPU && t.ID == "" && col.Subject == "" && !amongSeveralColumns
	if isWholeGPU && (col.Rank != column.Chosen || t.Table.Headerless) {
		subject = "the GPU"
	}
	return cmp.Or(t.Name, subject, col.Header, string(col.Metric))
}

func (t *Track) withLabel(name, label string) string {
	switch {
	case label == "":
		return name
	case t.Name == "" && t.Column.Subject == "":
		return label // the name is only a header such as RSS
	}
	return fmt.Sprintf("%s (%s)", name, label)
}

// labels lists what could tell a series from others, the most readable first.
func (lives chain) labels() []string {
	t := lives.last()
	lastResorts := []string{lives[0].ID, cmp.Or(t.Column.Subject, t.Column.Header), t.Column.Header}
	return slices.Concat(t.Labels, t.Column.Labels, lastResorts)
}

// Distinguish makes a different text of each list of labels. It uses a position in
// the lists only if that separates some which the earlier positions did not, and
// numbers the texts if they are still not all different.
func Distinguish(lists [][]string) []string {
	longest := len(slices.MaxFunc(lists, func(a, b []string) int { return len(a) - len(b) }))
	chosen := make([]string, len(lists))
	different := 1
	for position := 0; position < longest && different < len(lists); position++ {
		tried := slices.Clone(chosen)
		for i, list := range lists {
			if position < len(list) && list[position] != "" {
				tried[i] = strings.TrimPrefix(tried[i]+", "+list[position], ", ")
			}
		}
		if n := len(text.Distinct(slices.Clone(tried))); n > different {
			chosen = tried
			different = n
		}
	}
	if different < len(lists) {
		for i := range chosen {
			chosen[i] = strings.TrimSpace(fmt.Sprintf("%s #%d", chosen[i], i+1))
		}
	}
	return chosen
}
