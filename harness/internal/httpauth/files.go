package httpauth

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// largestFile has room for a bundle of every public authority.
const largestFile = 4 << 20

// readText reads a small file, which an editor may have given a byte order mark or saved as UTF-16.
func readText(what, path string) (string, error) {
	text, err := readStart(path)
	var withPath *fs.PathError
	if errors.As(err, &withPath) {
		err = withPath.Err
	}
	switch {
	case err != nil:
		return "", fmt.Errorf("read the %s file %s: %w", what, path, err)
	case len(text) > largestFile:
		return "", fmt.Errorf("the %s file %s is over %d MiB", what, path, largestFile>>20)
	case strings.TrimSpace(text) == "":
		return "", fmt.Errorf("the %s file %s is empty", what, path)
	}
	return strings.TrimSpace(text), nil
}

func readStart(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	decoded := transform.NewReader(file, textunicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, largestFile+1))
	return string(text), err
}

// ifRereadable gives the path of a regular file, and nothing for a pipe, which can be read only once.
func ifRereadable(path string) string {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return path
}

// reread sets text to what a file holds. It leaves text alone if the file cannot be read, or read again.
func reread(text *string, what, path string) error {
	if path == "" || *text != "" && ifRereadable(path) == "" {
		return nil
	}
	read, err := readText(what, path)
	if err == nil {
		*text = read
	}
	return err
}

// readLine sets line to the value that was given, or else to the one line of a file.
func readLine(line *string, what, given, path string) error {
	text := *line
	source := fmt.Sprintf("the %s file %s", what, path)
	if path == "" {
		text = strings.TrimRight(given, "\r\n")
		source = "the " + what
	}
	if err := reread(&text, what, path); err != nil {
		return err
	}
	if strings.ContainsFunc(text, unicode.IsControl) {
		return fmt.Errorf("%s is not one line of text", source)
	}
	*line = text
	return nil
}
