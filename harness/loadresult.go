package harness

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

func storedResultPath(dir string) string { return filepath.Join(dir, "result.json") }

// isStoredResult reports whether path is named as a run directory's result is.
func isStoredResult(path string) bool {
	return filepath.Clean(path) == storedResultPath(filepath.Dir(path))
}

func pathExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// resultDecoder reads the contents of a result.json.
type resultDecoder func([]byte) (*result.Result, error)

// loadResult judges a run directory or a bundle, or decodes a result.json.
func loadResult(path string, decode resultDecoder, options JudgeOptions) (*result.Result, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		// A directory that analyze saved has a result and no record.
		if !pathExists(filepath.Join(path, record.HeaderFile)) && pathExists(storedResultPath(path)) {
			return loadResult(storedResultPath(path), decode, options)
		}
		return Judge(path, options)
	}

	content := bufio.NewReader(file)
	start, _ := content.Peek(content.Size()) // a short file gives an error, and all that it has
	if !bytes.HasPrefix(bytes.TrimSpace(start), []byte("{")) {
		r, err := Judge(path, options)
		if err != nil {
			return nil, fmt.Errorf("%w (nor is it a result.json)", err)
		}
		return r, nil
	}
	data, err := io.ReadAll(content)
	if err != nil {
		return nil, err
	}
	r, err := decode(data)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return r, nil
}

// forEachRun calls visit with each index, only a few at once, since judging a long record takes much memory.
func forEachRun(runs int, visit func(i int)) {
	const mostAtOnce = 4
	var group errgroup.Group
	group.SetLimit(min(mostAtOnce, runtime.GOMAXPROCS(0)))
	for i := range runs {
		group.Go(func() error {
			visit(i)
			return nil
		})
	}
	_ = group.Wait() // no visit fails
}
