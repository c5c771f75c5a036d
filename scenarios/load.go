package scenarios

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gpusoak/gpusoak/scenarios/internal/builtin"
	"github.com/gpusoak/gpusoak/scenarios/internal/document"
	"github.com/gpusoak/gpusoak/scenarios/internal/wording"
)

// Names lists the built-in scenarios in alphabetical order.
func Names() []string { return builtin.Names() }

// Source returns the commented YAML of a built-in scenario.
func Source(name string) ([]byte, error) {
	if data, ok := builtin.Source(name); ok {
		return data, nil
	}
	return nil, fmt.Errorf("no built-in scenario is named %s%s; the built-ins are %s",
		wording.Quote(name), wording.Hint(name, Names()), wording.And(Names()))
}

// Load returns the built-in scenario of that name, or else reads the file at
// that path. A file with a built-in's name is reached as ./name.
func Load(nameOrPath string) (*Scenario, error) {
	if data, ok := builtin.Source(nameOrPath); ok {
		return Parse(nameOrPath, data)
	}
	data, err := readFile(nameOrPath)
	if errors.Is(err, fs.ErrNotExist) && !strings.Contains(nameOrPath, "/") {
		stem := strings.TrimSuffix(nameOrPath, filepath.Ext(nameOrPath))
		return nil, fmt.Errorf("no built-in scenario or file is named %s%s; the built-ins are %s",
			wording.Quote(nameOrPath), wording.Hint(stem, Names()), wording.And(Names()))
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err // its own text repeats the path, unquoted
	}
	if err != nil {
		return nil, fmt.Errorf("read scenario %s: %w", wording.Printable(nameOrPath), err)
	}
	return Parse(nameOrPath, data)
}

// readFile reads just enough of an overlong file for Parse to refuse it.
func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, document.MaxBytes+1))
}
