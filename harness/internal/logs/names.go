package logs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// nameLives gives each series its plain name, with only as many labels as it
// takes to tell it from the others of its metric.
func nameLives(lives []life) []string {
	columns := map[string][]string{} // by metric: enough of their keys to know if there are several
	for _, l := range lives {
		if col := l[0].col; len(columns[col.metric]) < 2 && !slices.Contains(columns[col.metric], col.key) {
			columns[col.metric] = append(columns[col.metric], col.key)
		}
	}
	names := make([]string, len(lives))
	namesakes := map[[2]string][]int{}
	for i, l := range lives {
		t := l.last()
		if names[i] = t.name; t.name == "" && (len(columns[t.col.metric]) > 1 || t.col.rank == rankUnnamed || t.col.labels != nil) {
			names[i] = t.col.subject
		}
		names[i] = cmp.Or(names[i], t.col.header, t.col.metric)
		key := [2]string{names[i], t.col.metric}
		namesakes[key] = append(namesakes[key], i)
	}
	for key, group := range namesakes {
		if len(group) == 1 {
			continue
		}
		labels := make([][]string, len(group))
		for j, i := range group {
			labels[j] = lives[i].labels()
		}
		for j, label := range tellApart(labels) {
			if t := lives[group[j]].last(); t.name == "" && t.col.subject == "" && label != "" {
				names[group[j]] = label
			} else if label != "" {
				names[group[j]] = fmt.Sprintf("%s (%s)", key[0], label)
			}
		}
	}
	return names
}

// labels lists what could tell a series apart, the most readable first.
func (l life) labels() []string {
	t := l.last()
	return slices.Concat(t.labels, t.col.labels, []string{l[0].id, cmp.Or(t.col.subject, t.col.header), t.col.header})
}

// tellApart keeps, of each list of labels, those at the positions that
// separate lists which the earlier positions did not.
func tellApart(lists [][]string) []string {
	chosen, kinds := make([]string, len(lists)), 1
	longest := len(slices.MaxFunc(lists, func(a, b []string) int { return len(a) - len(b) }))
	for position := 0; position < longest && kinds < len(lists); position++ {
		tried := slices.Clone(chosen)
		for i, list := range lists {
			if position < len(list) && list[position] != "" {
				tried[i] = strings.TrimPrefix(tried[i]+", "+list[position], ", ")
			}
		}
		if n := len(distinct(slices.Clone(tried))); n > kinds {
			chosen, kinds = tried, n
		}
	}
	for i := 0; i < len(chosen) && kinds < len(lists); i++ {
		chosen[i] = strings.TrimSpace(fmt.Sprintf("%s #%d", chosen[i], i+1))
	}
	return chosen
}

// describeLog says what the file was taken for.
func (c *collector) describeLog() *Log {
	log := &Log{Skipped: c.skipped}
	var formats, units []string
	for _, l := range c.layouts {
		for _, col := range l.columns {
			if col.role != roleNone && col.role != roleValue && col.role != roleTag && col.role != roleStarted && col.header != "" {
				log.Columns = append(log.Columns, col.header)
			}
		}
	}
	for _, t := range c.tracks {
		formats, log.Columns = append(formats, string(t.format)), append(log.Columns, t.col.header)
		for _, u := range t.units {
			if u.known() && inBytes(t.col.metric) {
				units = append(units, u.String())
				c.noteUnit(t, u)
			}
		}
	}
	log.Format, log.Columns = strings.Join(distinct(formats), ", "), distinct(log.Columns)
	log.Unit = cmp.Or(strings.Join(distinct(units), ", "), "count")
	return log
}

func (c *collector) noteUnit(t *track, u unit) {
	said := cmp.Or(t.col.unit, t.format.bareUnit())
	switch {
	case u == c.unit && said.known() && said.as(t.format) != u:
		c.notes.add("--unit %s overrode the log's own unit, %s", u, said.as(t.format))
	case u == c.unit, !t.format.freeForm():
	case u.spelling == spelledMetric && u.power > 1:
		c.notes.add("%s was taken for %.0f bytes; if it means %s, pass --unit %[3]s", u, u.bytes(), unit{u.power, spelledBinary})
	case u == kibibytes && said.spelling == spelledMetric:
		c.notes.add("kB was taken for 1024 bytes, as the kernel means it; --unit kB makes it 1000")
	}
}
