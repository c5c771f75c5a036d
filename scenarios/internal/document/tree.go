package document

import (
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"

	"github.com/gpusoak/gpusoak/scenarios/internal/wording"
)

// nodeWeight is what a node counts toward maxWeight besides its text.
const nodeWeight = 64

// builder turns the parser's tree into nodes. An alias shares its anchor's
// node, so expansion costs nothing here and is bounded by weight. The library's
// decoder resolves aliases too, but into Go values, which have lost their lines
// and the exact text of numbers.
type builder struct {
	mask     mask
	anchors  map[string]*Node
	mistakes []Mistake
	broken   bool // a mistake left the tree incomplete, so it must not be used
	tooLarge bool
}

func (b *builder) fail(line int, format string, args ...any) *Node {
	b.mistakes = append(b.mistakes, Mistake{line, fmt.Sprintf(format, args...)})
	b.broken = true
	return &Node{Line: line}
}

func (b *builder) build(source ast.Node, line int) *Node {
	if source == nil {
		return &Node{Line: line}
	}
	if t := source.GetToken(); t != nil {
		if t.Type == token.ImplicitNullType {
			return &Node{Line: line}
		}
		line = t.Position.Line
	}
	node := b.convert(source, line)
	if node.weight > maxWeight && !b.tooLarge {
		b.tooLarge = true
		b.fail(line, "aliases expand to more than %d MiB; use fewer of them inside each other", maxWeight>>20)
	}
	node.weight = min(node.weight, maxWeight+1)
	return node
}

func (b *builder) convert(source ast.Node, line int) *Node {
	switch n := source.(type) {
	case *ast.MappingNode:
		return b.mapping(n.Values, line)
	case *ast.MappingValueNode:
		return b.mapping([]*ast.MappingValueNode{n}, line)
	case *ast.MappingKeyNode:
		return b.build(n.Value, line)
	case *ast.SequenceNode:
		list := &Node{Kind: List, Line: line, weight: nodeWeight}
		for _, value := range n.Values {
			item := b.build(value, line)
			list.Items = append(list.Items, item)
			list.weight += nodeWeight + item.weight
		}
		return list
	case *ast.AnchorNode:
		node := b.build(n.Value, line)
		b.anchors[n.Name.GetToken().Value] = node
		return node
	case *ast.AliasNode:
		name := n.Value.GetToken().Value
		if node, ok := b.anchors[name]; ok {
			return node
		}
		return b.fail(line, "the alias %s has no anchor above it; define one with &, or put the text in quotes",
			wording.Quote("*"+b.mask.show(name)))
	case *ast.TagNode:
		return b.tagged(n, line)
	case *ast.LiteralNode:
		return scalar(b.mask.show(n.Value.Value), line)
	case *ast.StringNode:
		return scalar(b.mask.show(n.Value), line)
	}
	// The token's text, since the parser's value has turned 535.10 into 535.1.
	node := scalar(source.GetToken().Value, line)
	node.Null = source.Type() == ast.NullType
	return node
}

func scalar(text string, line int) *Node {
	return &Node{Kind: Scalar, Line: line, Text: text, weight: len(text)}
}

func (b *builder) tagged(source *ast.TagNode, line int) *Node {
	node := b.build(source.Value, line)
	switch tag := source.Start.Value; tag {
	case "!!str", "!!int", "!!float", "!!bool", "!!null", "!!seq", "!!map":
		return node
	case "!!binary":
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(node.Text), ""))
		if err != nil || node.Kind != Scalar {
			return b.fail(line, "what follows !!binary is not base64")
		}
		return scalar(string(data), line)
	default:
		return b.fail(line, "the tag %s is not supported; put text that starts with ! in quotes",
			wording.Quote(b.mask.show(tag)))
	}
}

func (b *builder) mapping(pairs []*ast.MappingValueNode, line int) *Node {
	node := &Node{Kind: Mapping, Line: line, weight: nodeWeight}
	lines := map[string]int{}
	add := func(entry Entry) {
		lines[entry.Key] = entry.Line
		node.Entries = append(node.Entries, entry)
		node.weight += nodeWeight + len(entry.Key) + entry.Value.weight
	}
	var merged []*Node
	for _, pair := range pairs {
		key := b.build(pair.Key, line)
		value := b.build(pair.Value, key.Line)
		first, seen := lines[key.Text]
		switch {
		case pair.Key.Type() == ast.MergeKeyType:
			merged = append(merged, b.mergeSources(value, key.Line)...)
		case key.Kind != Scalar:
			b.fail(key.Line, "a key must be text")
		case seen:
			cause := fmt.Sprintf(`duplicate key %s, first given on line %d; `+
				`remove one, or start a new list item with "- "`, wording.Quote(key.Text), first)
			b.mistakes = append(b.mistakes, Mistake{key.Line, cause})
		default:
			add(Entry{key.Text, key.Line, value})
		}
	}
	// The mapping's own keys win, then those of the earlier source.
	for _, source := range merged {
		node.weight += nodeWeight * len(source.Entries)
		if node.weight > maxWeight || b.tooLarge {
			break
		}
		for _, entry := range source.Entries {
			if _, seen := lines[entry.Key]; !seen {
				add(entry)
			}
		}
	}
	return node
}

func (b *builder) mergeSources(value *Node, line int) []*Node {
	sources := []*Node{value}
	if value.Kind == List {
		sources = value.Items
	}
	for _, source := range sources {
		if source.Kind != Mapping {
			b.fail(line, "<< takes a mapping or a list of mappings, as in <<: *name")
			return nil
		}
	}
	return sources
}
