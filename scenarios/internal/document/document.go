// Package document reads YAML into a plain tree in which every scalar keeps its
// exact text and every node its line. It knows nothing of scenarios.
package document

import (
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/gpusoak/gpusoak/scenarios/internal/wording"
)

// Limits on a file. Real ones are a hundred times smaller.
const (
	MaxBytes = 1 << 20

	maxTokens = 20_000  // the parser's time grows faster than their number
	maxDepth  = 32      // the parser's memory grows faster than the nesting
	maxWeight = 4 << 20 // roughly the bytes of the tree with every alias written out
)

// Kind is the shape of a node.
type Kind int

// The kinds of node. Empty is a key or a list item with nothing after it.
const (
	Empty Kind = iota
	Scalar
	List
	Mapping
)

// Node is a value, with aliases and merge keys resolved.
type Node struct {
	Kind    Kind
	Line    int
	Text    string // of a scalar, without its quotes
	Null    bool   // the scalar is an unquoted null or ~
	Items   []*Node
	Entries []Entry

	weight int // what it counts toward maxWeight, with all below it
}

// Entry is a key of a mapping with its value.
type Entry struct {
	Key   string
	Line  int
	Value *Node
}

// Mistake is something wrong at a line, counted from 1.
type Mistake struct {
	Line  int
	Cause string
}

// Read returns the one document in data. With mistakes that leave the rest
// readable, such as a duplicate key, it returns both; with others, no tree.
func Read(data []byte) (*Node, []Mistake) {
	text, mistake := decodeText(data)
	if mistake != nil {
		return nil, []Mistake{*mistake}
	}
	mask := newMask(text)
	body, mistake := parse(text, mask)
	if mistake != nil && strings.Contains(text, "\t") {
		body, mistake = parse(unindentBlankLines(text), mask)
	}
	if mistake != nil {
		if causes := likelyCauses(text, mistake.Line); len(causes) > 0 {
			return nil, causes
		}
		return nil, []Mistake{*mistake}
	}
	builder := builder{mask: mask, anchors: map[string]*Node{}}
	root := builder.build(body, 1)
	if builder.broken {
		return nil, builder.mistakes
	}
	return root, builder.mistakes
}

func parse(text string, mask mask) (body ast.Node, mistake *Mistake) {
	defer func() {
		// A user's file must never end the process, whatever the parser makes of it.
		if recover() != nil {
			body = nil
			mistake = &Mistake{1, "the file is not valid YAML"}
		}
	}()
	tokens := lexer.Tokenize(mask.hide(text))
	if mistake := checkTokens(tokens); mistake != nil {
		return nil, mistake
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, syntaxMistake(err, mask)
	}
	for _, doc := range file.Docs {
		if _, directive := doc.Body.(*ast.DirectiveNode); doc.Body != nil && !directive {
			return doc.Body, nil
		}
	}
	return nil, &Mistake{1, "the file is empty"}
}

// checkTokens refuses what would be costly to parse. It also refuses a second
// document, which the parser sometimes drops silently.
func checkTokens(tokens token.Tokens) *Mistake {
	var (
		depth         int // of brackets and braces
		dashes        int // list markers in a row: "- - - a" nests without brackets or indentation
		count         int
		directiveLine int  // of a line such as %YAML 1.2, which does not begin the document
		begun, ended  bool // the first document
	)
	for _, t := range tokens {
		line := t.Position.Line
		switch t.Type {
		case token.CommentType:
			continue
		case token.DocumentHeaderType, token.DocumentEndType:
			ended = begun
			continue
		case token.DirectiveType:
			directiveLine = line
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth--
		}
		if t.Type == token.SequenceEntryType || t.Type == token.MappingKeyType {
			dashes++
		} else {
			dashes = 0
		}
		count++
		switch {
		case ended:
			return &Mistake{line, "a second YAML document starts here; keep one document in a file"}
		case depth+dashes > maxDepth:
			return &Mistake{line, fmt.Sprintf("values are nested more than %d deep", maxDepth)}
		case count > maxTokens:
			cause := fmt.Sprintf("the file has more than %d keys, values and punctuation marks", maxTokens)
			return &Mistake{line, cause}
		}
		begun = begun || line != directiveLine
	}
	return nil
}

func syntaxMistake(err error, mask mask) *Mistake {
	line := 1
	cause := err.Error()
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		cause = syntax.GetMessage()
		if t := syntax.GetToken(); t != nil {
			line = max(1, t.Position.Line)
		}
	}
	return &Mistake{line, "not valid YAML: " + wording.Printable(mask.show(cause)) +
		`; check the indentation, and put quotes around text that has brackets or ": " in it`}
}
