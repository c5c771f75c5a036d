package spawner

import (
	"slices"
	"strings"
)

// Override lays NAME=VALUE entries over an environment. A library path is put
// before the one that is there, so that neither hides the other's libraries.
func Override(base, entries []string) []string {
	env := slices.Clone(base)
	for _, entry := range entries {
		name, _, _ := strings.Cut(entry, "=")
		prefix := name + "="
		at := slices.IndexFunc(env, func(old string) bool { return strings.HasPrefix(old, prefix) })
		if at < 0 {
			env = append(env, entry)
			continue
		}
		oldValue := strings.TrimPrefix(env[at], prefix)
		env[at] = entry
		if name == "LD_LIBRARY_PATH" && oldValue != "" {
			env[at] += ":" + oldValue
		}
	}
	return env
}
