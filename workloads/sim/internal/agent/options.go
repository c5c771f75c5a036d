package agent

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

const usage = `A small GPU monitor to try gpusoak on. It is healthy unless --leak is given.

Usage:
  gpusoak sim-agent [flags]

Flags:
%s
A leak's WHAT is memory (outside the Go heap), heap, fds, threads or series.
Its TRIGGER is second, busy-second (of the GPU), process (each new PID) or scrape.

Examples:
  gpusoak sim-agent --listen 127.0.0.1:9400
  gpusoak sim-agent --leak memory=64KiB/process --leak fds=0.5/second
  gpusoak run agent-leak --driver sim -- gpusoak sim-agent --leak heap=1MiB/busy-second
`

type options struct {
	interval  time.Duration
	listen    string
	leaks     []leak
	warmup    time.Duration
	cache     float64 // bytes
	seed      uint64
	logMemory string // "", "true" or "summed"
}

// parseOptions returns pflag.ErrHelp once it has written the usage.
func parseOptions(args []string, stdout io.Writer) (options, error) {
	var o options
	flags := pflag.NewFlagSet("sim-agent", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.SetOutput(io.Discard)
	flags.Usage = func() { fmt.Fprintf(stdout, usage, flags.FlagUsages()) }
	leaks := flags.StringArray("leak", nil, "plant a leak of `WHAT=AMOUNT/TRIGGER`; may be repeated")
	flags.StringVar(&o.listen, "listen", "", "serve /metrics and /debug/pprof/ at `HOST:PORT`")
	flags.DurationVar(&o.interval, "interval", 100*time.Millisecond, "time between polls of NVML")
	flags.DurationVar(&o.warmup, "warmup", 3*time.Second, "time over which it takes its first few MiB")
	cache := flags.String("cache", "1MiB", "`size` of a cache that eight processes fill")
	flags.Uint64Var(&o.seed, "seed", 1, "varies the sizes and the noise of its healthy memory")
	flags.StringVar(&o.logMemory, "log-memory", "", "print each process's GPU memory every second, `true|summed`")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case o.interval <= 0:
		return o, fmt.Errorf("--interval %s: use a positive duration", o.interval)
	case o.warmup < 0:
		return o, fmt.Errorf("--warmup %s: use 0 or a positive duration", o.warmup)
	case !slices.Contains([]string{"", "true", "summed"}, o.logMemory):
		return o, fmt.Errorf("--log-memory %q: use true or summed", o.logMemory)
	}
	var err error
	o.cache, err = parseSize(*cache)
	if err != nil {
		return o, fmt.Errorf("--cache: %w", err)
	}
	for _, spec := range *leaks {
		l, err := parseLeak(spec)
		if err != nil {
			return o, fmt.Errorf("--leak %s: %w", spec, err)
		}
		o.leaks = append(o.leaks, l)
	}
	return o, nil
}

func parseLeak(spec string) (leak, error) {
	what, rate, hasRate := strings.Cut(spec, "=")
	amount, per, hasTrigger := strings.Cut(rate, "/")
	if !hasRate || !hasTrigger {
		return leak{}, fmt.Errorf("use WHAT=AMOUNT/TRIGGER, as in memory=64KiB/%s", perProcess)
	}
	l := leak{resource: resource(what), trigger: trigger(per)}
	if !slices.Contains([]trigger{perSecond, perBusySecond, perProcess, perScrape}, l.trigger) {
		return l, fmt.Errorf("unknown trigger %q: use second, busy-second, process or scrape", per)
	}
	var err error
	switch l.resource {
	case memory, heap:
		l.amount, err = parseSize(amount)
	case fds, threads, series:
		l.amount, err = parseCount(amount)
	default:
		err = fmt.Errorf("cannot leak %q: use memory, heap, fds, threads or series", what)
	}
	return l, err
}
