package command

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const shells = "sh bash dash ash ksh mksh zsh"

// longestScript bounds the parser's recursion. A longer script is not looked into.
const longestScript = 16 << 10

// callsOfShell lists what a shell runs: the programs of its -c script, or else its script's file.
func callsOfShell(shell call, depth int) []call {
	given, operands := readOptions(shell.words[1:], only("-o -O --rcfile --init-file"))
	if len(operands) == 0 || len(operands[0]) > longestScript {
		return []call{shell}
	}
	if !given.has("-c") {
		return []call{{words: operands, rank: shell.rank}}
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(operands[0]), "")
	if err != nil {
		return []call{shell}
	}
	s := script{text: operands[0], parameters: operands[1:], depth: depth}
	s.visit(file, shell.rank)
	return s.calls
}

// script collects the calls of a shell script.
type script struct {
	text       string
	parameters []string // from $0
	depth      int
	calls      []call
}

// visit collects the calls below a node, whose place in the script has a rank.
func (s *script) visit(root syntax.Node, place rank) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			if node.Background && node.Cmd != nil {
				s.visit(node.Cmd, max(place, background))
				return false
			}
		case *syntax.BinaryCmd:
			if node.Op != syntax.AndStmt {
				s.visit(node.X, place)
				s.visit(node.Y, secondary)
				return false
			}
		case *syntax.CallExpr:
			s.calls = append(s.calls, callsOf(s.expand(node.Args), place, s.depth)...)
			return false
		case *syntax.CmdSubst:
			return false
		}
		return true
	})
}

// expand takes the quotes off words and fills in the script's parameters. Other expansions stay as written.
func (s *script) expand(words []*syntax.Word) (expanded []string) {
	for _, word := range words {
		text := s.join(word.Parts)
		if among("$@ ${@} $* ${*}", text) {
			expanded = append(expanded, s.parameters[min(1, len(s.parameters)):]...)
		} else {
			expanded = append(expanded, text)
		}
	}
	return expanded
}

func (s *script) join(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(strings.NewReplacer(`\ `, " ", `\"`, `"`, `\\`, `\`).Replace(part.Value))
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(s.join(part.Parts))
		default:
			text.WriteString(s.parameter(s.text[part.Pos().Offset():part.End().Offset()]))
		}
	}
	return text.String()
}

// parameter gives the value of an expansion such as $1, and any other as it is written.
func (s *script) parameter(written string) string {
	number, err := strconv.Atoi(strings.Trim(written, "${}"))
	if err != nil || number < 0 || number >= len(s.parameters) {
		return written
	}
	return s.parameters[number]
}
