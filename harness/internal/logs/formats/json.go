package formats

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/logs/pattern"
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/table"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
)

var (
	// recordStart matches a line that opens a record or an array of records.
	recordStart = text.Regexp(`^(\[\s*)?(\{\s*("|$)|$)`)
	// recordGoesOn matches a line that can be in the middle of one.
	recordGoesOn = text.Regexp(`^([\]\[{}",]|(-?[\d.eE+]+|true|false|null|NaN|-?Infinity),?$)`)
	// pythonNumber matches what Python writes for a number that JSON does not have.
	pythonNumber = text.Regexp(`([:,\[]\s*)(?:NaN|-?Infinity)(\s*[,}\]])`)
)

// A jsonLog finds JSON records among the lines of a log: one on a line, indented over many, or in arrays.
// It counts braces itself, since a json.Decoder would stop for good at a date between two records, or at a cut one.
type jsonLog struct {
	// readers are tried before a record is read as names and values.
	readers []recordReader
	advice  *pattern.Advice

	inArray bool
	// record is the text so far of the record that is open, and depth counts its open braces.
	record            []byte
	depth             int
	inString, escaped bool
}

type recordReader struct {
	dialect *table.Dialect
	read    func(line table.Line, record []byte) bool
}

func (j *jsonLog) readLine(line table.Line) bool {
	if line.Text == "" {
		return false
	}
	if j.depth > 0 && !j.fitsRecord(line.Text) {
		j.abandon(line.Collector)
	}
	opens := (line.Text[0] == '[' || line.Text[0] == '{') && recordStart().MatchString(line.Text)
	goesOn := j.depth > 0 || j.inArray && recordGoesOn().MatchString(line.Text)
	if !opens && !goesOn {
		j.inArray = false
		return false
	}
	for i := range len(line.Text) {
		if j.add(line.Text[i]) {
			j.readRecord(line)
			j.record = j.record[:0]
		}
	}
	return true
}

// fitsRecord reports whether a line can be the next of the open record. One that opens
// another record can only follow a colon, a bracket or the comma after a record.
func (j *jsonLog) fitsRecord(line string) bool {
	if j.inString || !recordGoesOn().MatchString(line) {
		return false
	}
	expectsValue := func(end string) bool { return bytes.HasSuffix(j.record, []byte(end)) }
	isNested := j.depth > 1 || bytes.ContainsRune(j.record, '[')
	return line[0] != '{' || isNested && slices.ContainsFunc([]string{":", "[", "},"}, expectsValue)
}

// add takes the next byte, and reports whether it ends a record.
func (j *jsonLog) add(b byte) bool {
	if j.depth == 0 && b != '{' {
		j.inArray = b == '[' || j.inArray && b != ']'
		return false
	}
	j.record = append(j.record, b)
	switch {
	case j.escaped:
		j.escaped = false
	case j.inString:
		j.escaped = b == '\\'
		j.inString = b != '"'
	case b == '"':
		j.inString = true
	case b == '{':
		j.depth++
	case b == '}':
		j.depth--
	}
	return j.depth == 0
}

// abandon leaves out the record that is open, if one is.
func (j *jsonLog) abandon(c *samples.Collector) {
	if bytes.ContainsRune(j.record, '"') {
		c.LeaveOut(1)
		c.Notes.Add("a JSON record that is cut short was left out")
	}
	*j = jsonLog{readers: j.readers, advice: j.advice}
}

func (j *jsonLog) readRecord(line table.Line) {
	if !json.Valid(j.record) {
		j.record = pythonNumber().ReplaceAll(j.record, []byte(`${1}null$2`))
	}
	for _, r := range j.readers {
		if own, allowed := line.In(r.dialect); allowed && r.read(own, j.record) {
			return
		}
	}
	var record jsonObject
	if json.Unmarshal(j.record, &record) != nil {
		line.Refuse("ends a record that is not valid JSON: correct it, or read it with --pattern")
		line.LeaveOut(1)
		return
	}
	if !record.read(line, 0) {
		line.Skipped++
		flat, _ := record.flattened()
		keys, _ := flat.cells()
		j.advice.SeeRecord(line.Number(), string(j.record), keys)
	}
}

type jsonObject map[string]json.RawMessage

// read reads the object's own values. If they have no sample, it adds those of the objects
// within it, and failing that reads the arrays of records within it.
func (o jsonObject) read(line table.Line, depth int) bool {
	const deepest = 3 // as of nodes, their pods and their containers
	if line.ReadRecord(o.cells()) {
		return true
	}
	flat, hasNested := o.flattened()
	if hasNested && line.ReadRecord(flat.cells()) {
		return true
	}
	found := false
	for _, name := range slices.Sorted(maps.Keys(flat)) {
		var records []jsonObject
		if depth == deepest || flat[name][0] != '[' || json.Unmarshal(flat[name], &records) != nil {
			continue
		}
		for _, record := range records {
			// The time or the host of the whole list is that of each record.
			whole := maps.Clone(flat)
			maps.DeleteFunc(whole, func(_ string, value json.RawMessage) bool { return value[0] == '[' })
			maps.Copy(whole, record)
			found = whole.read(line, depth+1) || found
		}
	}
	return found
}

// flattened turns {"memory": {"rss": 5}} into {"memory rss": 5}.
func (o jsonObject) flattened() (flat jsonObject, hasNested bool) {
	flat = jsonObject{}
	for name, value := range o {
		var nested jsonObject
		if value[0] != '{' || json.Unmarshal(value, &nested) != nil {
			flat[name] = value
			continue
		}
		hasNested = true
		for inner, innerValue := range nested {
			flat[name+" "+inner] = innerValue
		}
	}
	return flat, hasNested
}

func (o jsonObject) cells() (names, cells []string) {
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if value := o[name]; value[0] != '{' && value[0] != '[' {
			names = append(names, text.Clean(name))
			cells = append(cells, jsonCell(value))
		}
	}
	return names, cells
}

// jsonCell returns a string without its quotes, and any other value as it is written.
func jsonCell(value json.RawMessage) string {
	var cell string
	if json.Unmarshal(value, &cell) != nil {
		cell = string(value)
	}
	return strings.TrimSpace(text.Clean(cell))
}
