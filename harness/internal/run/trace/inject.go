package trace

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/run/program"
	"github.com/gpusoak/gpusoak/harness/internal/run/trace/native"
	"github.com/gpusoak/gpusoak/scenarios"
)

// inject changes an agent so that it loads the libraries, ahead of any that it preloads already.
func (s *session) inject(ctx context.Context, agent *scenarios.Agent, installed native.Installed) (err error) {
	inherited := os.Environ()
	if agent.Image != "" {
		inherited, err = s.config.Pool.ImageEnv(ctx, agent.Image)
		if err != nil {
			return err
		}
		mounts := []string{s.Dir() + ":" + s.Dir() + ":ro", s.ledgerDir + ":" + s.ledgerDir}
		agent.Mounts = slices.Concat(agent.Mounts, mounts)
	}
	before := map[string]string{}
	for _, entry := range slices.Concat(inherited, program.Entries(agent.Env)) {
		name, value, _ := strings.Cut(entry, "=")
		before[name] = value
	}

	env := map[string]string{}
	maps.Copy(env, agent.Env)
	env["GPUSOAK_CONTROL"] = s.controlPath
	env["GPUSOAK_LEDGERS"] = s.ledgerDir
	env["LD_PRELOAD"] = join(":", installed.Preload, before["LD_PRELOAD"], native.Companions)
	env["LD_AUDIT"] = join(":", installed.Audit, before["LD_AUDIT"])
	// A program that was built with AddressSanitizer refuses to start behind a preloaded library.
	env["ASAN_OPTIONS"] = join(":", "verify_asan_link_order=0", before["ASAN_OPTIONS"])
	// With an audit library, glibc has only its spare room for the threads' variables of libraries such as jemalloc.
	env["GLIBC_TUNABLES"] = join(":", "glibc.rtld.optional_static_tls=8192", before["GLIBC_TUNABLES"])
	if agent.Trace && agent.Pprof != "" {
		env["GODEBUG"] = join(",", before["GODEBUG"], "memprofilerate=1")
	}
	agent.Env = env
	return nil
}

// join leaves out the parts that are empty.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}
