package document

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/result"
)

func (r run) files() Block {
	files := filesOf(r.Result)
	t := newTable("Files", textColumn("File"), textColumn("Taken for"), textColumn("Notes"))
	for _, file := range files {
		t.add(file.Name, file.Reading, join("; ", file.Notes...))
	}
	return Files{Items: files, Table: t.head(r.most.rows)}
}

func filesOf(r *result.Result) []File {
	var files []File
	for _, s := range r.Sources {
		files = append(files, File{Name: s.Name, Reading: reading(s), Notes: s.Notes, Error: s.Error})
	}
	return files
}

func unreadFiles(r *result.Result) []File {
	return slices.DeleteFunc(filesOf(r), func(file File) bool { return file.Error == "" })
}

// reading says what an analysed file was taken for, or why it was not read.
func reading(s result.Source) string {
	if s.Error != "" {
		return "not read: " + s.Error
	}
	return join("; ",
		prefixed("read as ", s.Format),
		prefixed("columns ", join(", ", s.Columns...)),
		prefixed("unit ", s.Unit),
		count(s.Samples, "sample"),
		textIf(s.LeftOut > 0, count(s.LeftOut, "row")+" left out"),
		textIf(s.Skipped > 0, count(s.Skipped-s.LeftOut, textIf(s.LeftOut > 0, "other ")+"line")+" skipped"),
	)
}

// fileLabel is the file to name beside a finding or a series. It is empty when
// there is only one file, since naming that each time would be noise.
func fileLabel(r *result.Result, source string) string {
	return textIf(len(r.Sources) > 1, source)
}
