package harness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/record/bundle"
	"github.com/gpusoak/gpusoak/harness/result"
)

// Bundle packs the run in dir, finished or not, into a new .tar.gz for a bug
// report, with host names, user names and GPU UUIDs replaced and secrets
// masked. [Judge] takes the archive in place of the directory.
//
// With file empty, it is named after the run's start and put in the working
// directory. Each of reports renders the file that it is listed under. The
// notes say what was replaced or left out, and are not in the archive.
func Bundle(
	ctx context.Context, dir, file string, reports map[string]func(io.Writer, *result.Result) error,
) (path string, notes []string, err error) {
	stored, err := record.Open(dir)
	if err != nil {
		return "", nil, err
	}
	if file == "" {
		// The directory's own name may hold the node's.
		file = stored.Header.Started.UTC().Format("gpusoak-20060102-150405.tar.gz")
	}
	out, err := os.OpenFile(file, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return "", nil, fmt.Errorf("%s already exists: name a new file with --out", file)
	}
	if err != nil {
		return "", nil, fmt.Errorf("make the bundle: %w", err)
	}
	notes, err = bundle.Pack(ctx, dir, stored, out, func(packed *record.Record) (map[string][]byte, error) {
		judged := judgeRecord(packed, JudgeOptions{})
		files := map[string][]byte{}
		for name, render := range reports {
			var text bytes.Buffer
			if err := render(&text, judged); err != nil {
				return nil, err
			}
			files[name] = text.Bytes()
		}
		return files, nil
	})
	if err := errors.Join(err, out.Close()); err != nil {
		os.Remove(file)
		return "", nil, fmt.Errorf("make the bundle %s: %w", file, err)
	}
	return file, notes, nil
}
