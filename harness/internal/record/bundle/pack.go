package bundle

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/scenarios"
)

const readme = `This is a run of gpusoak, a soak and leak test harness for GPU nodes.

report.html, report.txt   what it found; result.json is the same for programs
rerun.txt                 the command that made the run
scenario.yaml             the scenario as it ran, for "gpusoak run scenario.yaml"
logs/, profiles/          the output and heap profiles of what was watched, if any
the other files           the record, which "gpusoak report" judges again

Names such as host-1, user-1 and GPU-00000000-... stand for the real ones, and
*** for a secret. Put your own in their place before you run it again.
`

// Render gives the reports of a record, by file name.
type Render func(*record.Record) (map[string][]byte, error)

type packer struct {
	dir      string
	stored   *record.Record
	scenario *scenarios.Scenario // nil if it cannot be read
	fields   *fieldAnonymizer
	notes    []string
}

// Pack writes the run that was opened from dir to an empty file, which must be
// readable too. The notes are for the user alone: they name what was replaced.
func Pack(
	ctx context.Context, dir string, stored *record.Record, file *os.File, render Render,
) (notes []string, err error) {
	p := &packer{dir: dir, stored: stored, fields: newFieldAnonymizer(stored.Header.Node)}
	// A name must be known before its first use, which may come long before
	// the path or flag that reveals what it is. So everything is read twice.
	p.learn(ctx)

	w := newWriter(file, stored.Header.Started)
	addJSON(w, manifestFile, manifest{Version: version, Live: stored.Live})
	p.addRecord(ctx, w)
	// Reports are made from what the archive holds, so they cannot say more.
	packed, err := w.readBack()
	if err != nil || ctx.Err() != nil {
		return nil, interruptionOr(ctx, err)
	}
	reports, err := render(packed)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(reports)) {
		w.add(name, reports[name])
	}
	w.add("rerun.txt", []byte(words.Shell(packed.Header.Rerun)+"\n"))
	w.add("README.txt", []byte(readme))
	if p.scenario != nil {
		rewrite(p.scenario, p.fields.anonymize)
		w.add(record.ScenarioFile, p.scenario.YAML())
	}
	p.addAttachments(ctx, w)
	if stored.Live {
		p.note("the run is still going, so the bundle holds only what was recorded so far")
	}
	return append(p.fields.notes(), p.notes...), interruptionOr(ctx, w.finish())
}

// interruptionOr prefers an interruption to err, which may only follow from it.
func interruptionOr(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("it was interrupted: %w", ctx.Err())
	}
	return err
}

func (p *packer) note(text string) {
	if !slices.Contains(p.notes, text) {
		p.notes = append(p.notes, text)
	}
}

// learn is the first pass, which shows the anonymizer every text of the run.
func (p *packer) learn(ctx context.Context) {
	rewrite(&p.stored.Header, p.fields.learn)
	text, err := readTail(filepath.Join(p.dir, record.ScenarioFile))
	if err == nil {
		p.scenario, err = scenarios.Parse(record.ScenarioFile, text)
	}
	if err != nil {
		p.note("left out " + record.ScenarioFile + ": it cannot be read, so its secrets cannot be found")
	} else {
		rewrite(p.scenario, p.fields.learn)
	}
	for row := range p.rows(ctx) {
		rewrite(&row, p.fields.learn)
	}
	p.learnAttachments(ctx)
	p.learnLocalNames()
}

// learnLocalNames adds the users who most likely made the run, which the record
// does not say, and the machine that makes the bundle.
func (p *packer) learnLocalNames() {
	uids := []int{os.Getuid()}
	if info, err := os.Stat(p.dir); err == nil {
		uids = append(uids, int(info.Sys().(*syscall.Stat_t).Uid))
	}
	for _, uid := range uids {
		if account, err := user.LookupId(strconv.Itoa(uid)); err == nil {
			p.fields.AddUser(account.Username)
		}
	}
	p.fields.AddUser(os.Getenv("SUDO_USER"))
	if host, err := os.Hostname(); err == nil {
		p.fields.AddMachine(host)
	}
}

func (p *packer) rows(ctx context.Context) iter.Seq[record.Row] {
	return func(yield func(record.Row) bool) {
		p.stored.Rows(func(row record.Row) bool { return ctx.Err() == nil && yield(row) })
	}
}

// addRecord copies decoded rows and not bytes. What cannot be decoded cannot be
// anonymized, and the reader's damage event takes its place.
func (p *packer) addRecord(ctx context.Context, w *writer) {
	header := p.stored.Header
	ignored := newIgnoreList(header.Ignore, p.fields)
	rewrite(&header, p.fields.anonymize)
	count := w.addRows(func(yield func(record.Row) bool) {
		for row := range p.rows(ctx) {
			if row.Is(record.Damage) {
				p.note("the record is damaged, and the bundle says where")
			}
			var command string
			if row.Tenant != nil {
				command = row.Tenant.Command
			}
			rewrite(&row, p.fields.anonymize)
			if command != "" && len(header.Ignore) > 0 {
				row.Tenant.Command = ignored.anonymize(command)
			}
			if !yield(row) {
				return
			}
		}
	})
	header.Ignore = ignored.patterns()
	addJSON(w, record.HeaderFile, header)
	if p.stored.End != nil {
		end := *p.stored.End
		if end.Rows > 0 {
			end.Rows = count // any that are lost have an event in their place
		}
		rewrite(&end, p.fields.anonymize)
		addJSON(w, record.EndFile, end)
	}
}
