package bundle

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/program"
	"github.com/gpusoak/gpusoak/harness/internal/words"
)

// longestAttachment is twice the cap on a log, so it cuts only a file that
// gpusoak did not write.
const longestAttachment = 8 << 20

// readTail reads at most the last longestAttachment bytes of a file. It follows
// no link, because one could bring any of the user's files into a bundle.
func readTail(name string) ([]byte, error) {
	info, err := os.Lstat(name)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	skipped := max(0, info.Size()-longestAttachment)
	data, err := io.ReadAll(io.NewSectionReader(file, skipped, longestAttachment))
	if skipped > 0 {
		// The rest of a line may be the rest of a secret.
		_, data, _ = bytes.Cut(data, []byte("\n"))
		data = append([]byte("[the start of this file was left out]\n"), data...)
	}
	return data, err
}

// eachAttachment passes the text of every log and heap profile through change,
// and hands the changed file to keep.
func (p *packer) eachAttachment(
	ctx context.Context, change func(string) string, keep func(dir, name string, data []byte),
) {
	for _, dir := range []string{record.LogDir, record.ProfileDir} {
		info, err := os.Lstat(filepath.Join(p.dir, dir))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		var entries []fs.DirEntry
		if err == nil && info.IsDir() {
			entries, err = os.ReadDir(filepath.Join(p.dir, dir))
		}
		if err != nil || !info.IsDir() {
			p.note(fmt.Sprintf("left out %s: it is not a directory that can be read", dir))
		}
		for _, entry := range entries {
			if ctx.Err() != nil {
				return
			}
			data, err := readTail(filepath.Join(p.dir, dir, entry.Name()))
			if err == nil {
				data, err = changeAttachment(dir, entry.Name(), data, change)
			}
			if err != nil {
				p.note(fmt.Sprintf("left out %s/%s: %v", dir, entry.Name(), err))
				continue
			}
			keep(dir, entry.Name(), data)
		}
	}
}

func changeAttachment(dir, name string, data []byte, change func(string) string) ([]byte, error) {
	switch _, suffix := splitSuffix(name); {
	case suffix == "":
		// It may be compressed, and its names would then go unseen.
		return nil, errors.New("gpusoak did not write it")
	case dir == record.LogDir:
		return []byte(change(string(data))), nil
	case suffix == record.SitesSuffix:
		return changeProfile(data, func(text string) string { return inDirectory(text, change) })
	}
	return changeProfile(data, change)
}

// changeProfile encodes a heap profile again, so that it holds no text except what went through change.
func changeProfile(data []byte, change func(string) string) ([]byte, error) {
	heap, err := profile.ParseData(data)
	if err != nil {
		return nil, errors.New("it is not a profile that can be read")
	}
	heap.Comments = nil
	heap.DocURL = ""
	heap.DropFrames = ""
	heap.KeepFrames = ""
	for _, mapping := range heap.Mapping {
		mapping.File = change(mapping.File)
	}
	for _, function := range heap.Function {
		function.Name = change(function.Name)
		function.SystemName = change(function.SystemName)
		function.Filename = change(function.Filename)
	}
	for _, sample := range heap.Sample {
		sample.Label = nil // the program's own text, which may be anything
	}
	var encoded bytes.Buffer
	err = heap.Write(&encoded)
	return encoded.Bytes(), err
}

// splitSuffix returns an empty suffix for a name that gpusoak gives to no log or profile.
func splitSuffix(name string) (stem, suffix string) {
	suffixes := []string{".log", ".log.1", record.SitesSuffix}
	for pair := range record.EarlierProfiles + 1 {
		early, late := record.ProfileSuffixes(pair)
		suffixes = append(suffixes, early, late)
	}
	for _, suffix := range suffixes {
		if stem, found := strings.CutSuffix(name, suffix); found {
			return stem, suffix
		}
	}
	return name, ""
}

func (p *packer) learnAttachments(ctx context.Context) {
	p.eachAttachment(ctx, func(text string) string {
		p.fields.LearnText(text)
		return ""
	}, func(string, string, []byte) {})
}

func (p *packer) addAttachments(ctx context.Context, w *writer) {
	// A file's name is an agent's with some characters replaced, which may hide a
	// host's or user's name from the anonymizer. So start from the agent's own name.
	agents := map[string]string{}
	for _, agent := range p.stored.Header.Agents {
		agents[program.FileName(agent.Name)] = agent.Name
	}
	hasLogs := false
	p.eachAttachment(ctx, p.fields.Text, func(dir, name string, data []byte) {
		stem, suffix := splitSuffix(name)
		if agent, known := agents[stem]; known {
			stem = agent
		}
		w.add(path.Join(dir, program.FileName(p.fields.uniqueName(stem))+suffix), data)
		hasLogs = hasLogs || dir == record.LogDir
	})
	if hasLogs {
		p.note("look over the logs before you share it, as a program may print anything: " +
			words.Shell([]string{"tar", "-xOzf", w.file.Name(), path.Join(folder, record.LogDir)}))
	}
}
