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
	disguise *disguise
	notes    []string
}

// Pack writes the run that was opened from dir to an empty file, which must be
// readable too. The notes are for the user alone: they name what was replaced.
func Pack(ctx context.Context, dir string, stored *record.Record, file *os.File, render Render) (notes []string, err error) {
	p := &packer{dir: dir, stored: stored, disguise: newDisguise(stored.Header.Node)}
	// A name must be known before its first use, which may come long before
	// the path or flag that gives it away. So everything is read twice.
	p.learn(ctx)

	w := newWriter(file, stored.Header.Started)
	addJSON(w, manifestFile, manifest{Version: version, Live: stored.Live})
	p.addRecord(ctx, w)
	// Reports are made from what the archive holds, so they cannot say more.
	packed, err := w.soFar()
	if err != nil || ctx.Err() != nil {
		return nil, firstOf(ctx, err)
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
		rewrite(p.scenario, p.disguise.field)
		w.add(record.ScenarioFile, p.scenario.YAML())
	}
	p.addAttachments(ctx, w)
	if stored.Live {
		p.note("the run is still going, so the bundle holds only what was recorded so far")
	}
	return append(p.disguise.account(), p.notes...), firstOf(ctx, w.finish())
}

func firstOf(ctx context.Context, err error) error {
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

func (p *packer) learn(ctx context.Context) {
	d := p.disguise
	rewrite(&p.stored.Header, d.learnField)
	text, err := readTail(filepath.Join(p.dir, record.ScenarioFile))
	if err == nil {
		p.scenario, err = scenarios.Parse(record.ScenarioFile, text)
	}
	if err != nil {
		p.note("left out " + record.ScenarioFile + ": it cannot be read, so its secrets cannot be found")
	} else {
		rewrite(p.scenario, d.learnField)
	}
	for row := range p.rows(ctx) {
		rewrite(&row, d.learnField)
	}
	p.learnAttachments(ctx)

	// The record does not say who ran it. These are the likeliest.
	uids := []int{os.Getuid()}
	if info, err := os.Stat(p.dir); err == nil {
		uids = append(uids, int(info.Sys().(*syscall.Stat_t).Uid))
	}
	for _, uid := range uids {
		if account, err := user.LookupId(strconv.Itoa(uid)); err == nil {
			d.addUser(account.Username)
		}
	}
	d.addUser(os.Getenv("SUDO_USER"))
	if host, err := os.Hostname(); err == nil {
		d.addMachine(host)
	}
}

func (p *packer) rows(ctx context.Context) iter.Seq[record.Row] {
	return func(yield func(record.Row) bool) {
		p.stored.Rows(func(row record.Row) bool { return ctx.Err() == nil && yield(row) })
	}
}

// addRecord copies decoded rows and not bytes. What cannot be decoded cannot be
// disguised, and the reader's damage event takes its place.
func (p *packer) addRecord(ctx context.Context, w *writer) {
	d, header := p.disguise, p.stored.Header
	excuses := newExcuses(header.Ignore, d)
	rewrite(&header, d.field)
	w.addRows(func(yield func(record.Row) bool) {
		for row := range p.rows(ctx) {
			if row.Event != nil && row.Event.Kind == record.Damage {
				p.note("the record is damaged, and the bundle says where")
			}
			var command string
			if row.Tenant != nil {
				command = row.Tenant.Command
			}
			if rewrite(&row, d.field); command != "" && len(header.Ignore) > 0 {
				row.Tenant.Command = excuses.disguise(command)
			}
			if !yield(row) {
				return
			}
		}
	})
	header.Ignore = excuses.patterns()
	addJSON(w, record.HeaderFile, header)
	if p.stored.End != nil {
		end := *p.stored.End
		rewrite(&end, d.field)
		addJSON(w, record.EndFile, end)
	}
}
