package document

import (
	"strings"

	"github.com/gpusoak/gpusoak/harness/result"
)

// notes has the notes of every finding that is not written out in full.
func (r run) notes() Block {
	var notes Notes
	for _, f := range byUrgency(r.Findings)[r.writtenInFull():] {
		for _, note := range notesOf(f) {
			note.Text += inParentheses(fileLabel(r.Result, f.Source))
			note.ChartID = r.charts.ids[findingKey(f)]
			notes = append(notes, note)
		}
	}
	return notes
}

func notesOf(f result.Finding) Notes {
	var notes Notes
	for _, sentence := range f.Notes {
		notes = append(notes, Note{Text: noteText(f, sentence)})
	}
	return notes
}

// noteText says what a note is about, unless the note begins by naming its subject.
func noteText(f result.Finding, sentence string) string {
	if strings.HasPrefix(sentence, f.Subject+" ") || strings.HasPrefix(sentence, f.Subject+"'s ") {
		return sentence
	}
	if f.Check == checkLeak {
		return subjectMetric(f.Subject, f.Metric) + ": " + sentence
	}
	return join(" of ", f.Check, f.Subject) + ": " + sentence
}

// placedFinding is a finding of one of several runs, with the node or the driver that it is from.
type placedFinding struct {
	result.Finding
	place string
}

// sharedNotes takes findings that have notes, and gives those on each question once: the first
// place's, with a count of the others. Noun is what a place is, such as "node".
func sharedNotes(findings []placedFinding, noun string) Notes {
	question := func(f placedFinding) string {
		f.Subject, _, _ = strings.Cut(f.Subject, " (PID ") // which differs from node to node
		return findingTitle(f.Finding)
	}
	var notes Notes
	for _, same := range groupBy(findings, question) {
		first := same[0]
		others := len(groupBy(same, func(f placedFinding) string { return f.place })) - 1
		where := "On " + first.place + textIf(others > 0, ", with a note like it on "+count(others, "other "+noun))
		for _, note := range notesOf(first.Finding) {
			notes = append(notes, Note{Text: where + ": " + note.Text})
		}
	}
	return notes
}
