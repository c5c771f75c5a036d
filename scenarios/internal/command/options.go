package command

import "strings"

// options are those that come before a program's first operand, with their values.
type options map[string]string

// readOptions splits arguments as getopt does, up to the first operand. It is
// told which options, spelled as -u or --user, take a value.
func readOptions(args []string, takesValue func(option string) bool) (given options, operands []string) {
	given = options{}
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		arg := args[0]
		args = args[1:]
		if arg == "--" {
			break
		}
		if pending := given.add(arg, takesValue); pending != "" && len(args) > 0 {
			given[pending] = args[0]
			args = args[1:]
		}
	}
	return given, args
}

// add notes the options in one argument. It returns the one whose value is the next argument, if any.
func (o options) add(arg string, takesValue func(string) bool) (pending string) {
	name, value, hasValue := strings.Cut(arg, "=")
	if strings.HasPrefix(arg, "--") || hasValue && len(name) == len("-x") {
		o[name] = value
		if !hasValue && takesValue(name) {
			return name
		}
		return ""
	}
	for i := 1; i < len(arg); i++ {
		name := "-" + arg[i:i+1]
		if !takesValue(name) {
			o[name] = ""
			continue
		}
		o[name] = arg[i+1:]
		if o[name] == "" {
			return name
		}
		break
	}
	return ""
}

// value returns that of the first of the listed options that was given.
func (o options) value(list string) (value string, given bool) {
	for name := range strings.FieldsSeq(list) {
		if value, given := o[name]; given {
			return value, true
		}
	}
	return "", false
}

func (o options) has(list string) bool {
	_, given := o.value(list)
	return given
}

func only(list string) func(string) bool {
	return func(option string) bool { return among(list, option) }
}

func allBut(list string) func(string) bool {
	return func(option string) bool { return !among(list, option) }
}
