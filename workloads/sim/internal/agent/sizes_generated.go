// Code generated from harness/internal/catalog by make update. DO NOT EDIT.

package agent

// sizePrefix is one power of a byte, in its binary and its decimal form.
type sizePrefix struct {
	binary       string
	binaryBytes  int64
	decimal      string
	decimalBytes int64
}

// sizePrefixes is indexed by power.
var sizePrefixes = []sizePrefix{
	{"B", 1, "B", 1},
	{"KiB", 1024, "kB", 1000},
	{"MiB", 1048576, "MB", 1000000},
	{"GiB", 1073741824, "GB", 1000000000},
	{"TiB", 1099511627776, "TB", 1000000000000},
	{"PiB", 1125899906842624, "PB", 1000000000000000},
}
