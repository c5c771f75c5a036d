package record

import (
	"bytes"
	"encoding/json"
	"strconv"
)

// Ticks and answered scrapes are nearly all of a long record, so they are
// written and read by hand, which is ten times quicker. The text is what
// encoding/json gives, and any line that the quick reader does not know goes there.

func encode(line []byte, row *Row) ([]byte, error) {
	if row.Tick == nil {
		text, err := json.Marshal(*row)
		return append(append(line, text...), '\n'), err
	}
	line = strconv.AppendInt(append(line, `{"t":`...), int64(row.T), 10)
	line = append(line, `,"tick":{`...)
	if len(row.Tick.Changed) > 0 {
		line = append(line, `"changed":[`...)
		for i := range row.Tick.Changed {
			line = append(appendList(line, row.Tick.Changed[i][:]), ',')
		}
		line[len(line)-1] = ']'
		if len(row.Tick.Gone) > 0 {
			line = append(line, ',')
		}
	}
	if len(row.Tick.Gone) > 0 {
		line = appendList(append(line, `"gone":`...), row.Tick.Gone)
	}
	return append(line, "}}\n"...), nil
}

// appendList needs at least one number.
func appendList[N int | int64](line []byte, numbers []N) []byte {
	line = append(line, '[')
	for _, n := range numbers {
		line = append(strconv.AppendInt(line, int64(n), 10), ',')
	}
	line[len(line)-1] = ']'
	return line
}

func decode(line []byte, row *Row) error {
	s := scanner{rest: line}
	if *row = s.row(); !s.lost && len(s.rest) == 0 {
		return nil
	}
	var other Row
	err := json.Unmarshal(line, &other)
	*row = other
	return err
}

// scanner reads a line in the one spelling that encode gives it.
type scanner struct {
	rest []byte
	lost bool // the line is spelled otherwise
}

func (s *scanner) row() (row Row) {
	row.T = Millis(s.field(`{"t":`))
	switch {
	case s.skip(`,"tick":{`):
		row.Tick = &Tick{}
		if s.skip(`"changed":[`) {
			row.Tick.Changed = s.readings()
		}
	case s.skip(`,"scrape":{`):
		row.Scrape = &Scrape{Agent: int(s.field(`"agent":`)), Took: Millis(s.field(`,"took":`)), Series: int(s.field(`,"series":`))}
		if s.skip(`,"heap":`) {
			row.Scrape.Heap = s.number()
		}
		if s.skip(`,"runtime":`) {
			row.Scrape.Runtime = s.number()
		}
	default:
		s.lost = true
	}
	s.need("}}")
	return row
}

func (s *scanner) readings() []Reading {
	const shortest = 2*len(Reading{}) + 1
	readings := make([]Reading, 0, min(bytes.Count(s.rest, []byte("[")), len(s.rest)/shortest))
	for more := true; more && !s.lost; more = s.skip(",") {
		var r Reading
		for place, before := 0, byte('['); place < len(r); place, before = place+1, ',' {
			if len(s.rest) == 0 || s.rest[0] != before {
				s.lost = true
				return nil
			}
			s.rest = s.rest[1:]
			r[place] = s.number()
		}
		s.need("]")
		readings = append(readings, r)
	}
	s.need("]")
	return readings
}

func (s *scanner) skip(text string) bool {
	found := len(s.rest) >= len(text) && string(s.rest[:len(text)]) == text
	if found {
		s.rest = s.rest[len(text):]
	}
	return found
}

func (s *scanner) need(text string) { s.lost = !s.skip(text) || s.lost }

func (s *scanner) field(key string) int64 {
	s.need(key)
	return s.number()
}

func (s *scanner) number() int64 {
	const mostDigits = 18 // cannot overflow
	text, sign := s.rest, int64(1)
	if len(text) > 0 && text[0] == '-' {
		text, sign = text[1:], -1
	}
	var value int64
	digits := 0
	for ; digits < len(text) && text[digits]-'0' <= 9; digits++ {
		value = value*10 + int64(text[digits]-'0')
	}
	if s.rest = text[digits:]; digits == 0 || digits > mostDigits || digits > 1 && text[0] == '0' {
		s.lost = true
	}
	return sign * value
}
