package logs_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/logs"
	"github.com/gpusoak/gpusoak/harness/internal/logs/formats"
)

// checkWellFormed returns an error if Read gives series that the detector could not
// take. Refusing the log is fine.
func checkWellFormed(data []byte, options logs.Options) error {
	log, refusal := logs.Read(bytes.NewReader(data), options)
	if refusal != nil {
		return nil
	}
	if len(log.Series) == 0 {
		return errors.New("no series and no error")
	}
	isIllegal := func(v float64) bool { return v < 0 || math.IsNaN(v) || math.IsInf(v, 0) }
	seen := map[[2]string]bool{}
	for _, s := range log.Series {
		name := [2]string{s.Subject, string(s.Metric)}
		amounts := slices.Concat(s.Hours, s.Values, []float64{s.Quantum, s.Limit})
		switch {
		case s.Subject == "" || s.Metric == "" || seen[name]:
			return fmt.Errorf("%q is unnamed or named twice", name)
		case len(s.Values) == 0 || len(s.Hours) != len(s.Values):
			return fmt.Errorf("%q has %d times for %d values", name, len(s.Hours), len(s.Values))
		case !slices.IsSorted(s.Hours) || slices.ContainsFunc(amounts, isIllegal):
			return fmt.Errorf("%q is out of order, negative or not finite: %+v", name, s)
		}
		for trigger, totals := range s.Totals {
			if len(totals) != len(s.Values) || slices.ContainsFunc(totals, isIllegal) {
				return fmt.Errorf("%q lacks a %s total for some of its values", name, trigger)
			}
		}
		seen[name] = true
	}
	return nil
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{
		pidstatTwelveHour,
		topScreen("23:59:50 up 1 day, 30 min", "Threads", "7 root 20 0 9,0g 1000 652 T 0,0 0,1 0:00.08 api"),
		dockerHeader + "\naaaaaaaaaaaa api 0.3% 1.125GiB / 2GiB 6% 0B / 0B 0B / 0B 1\n",
		"Sat May  2 08:00:00 CEST 2026\napi 8m 155Mi\nAfter 2 hours:\napi 8m 156Mi\n",
		"PID COMMAND STARTED ELAPSED RSS\n1 a b Mar 5 59:50 10\n2 a b Mar 5 1-01:00:10 11\n",
		"Date;Time;who;processes;RSS (MiB);limit\n01/02/26;10:00;a;1;1.234,5;2GiB\n01/02/26;10:00;b;2;1,234;2GiB\n",
		"| | RSS |\n|--|--|\n| t+0 | 5 MB |\n| t+60 | 6 MB |\n",
		"Series;Time;Value\nrss_kb{a=\"b\"};1772791200;5\n",
		"2026/03/06 10:00:00.000, 100 MiB\n[10:00:00] rss=5MiB\nMEM 10.5 1772791200.25\n",
		screens(firstGPU, firstGPUUsage, "|    0   N/A  N/A  4141  C  python  USEDMiB |"),
		gpustatAnswer("10:00:00", "100"),
		"#Date Time gpu pid fb command\n20260306 10:00:00 0 41 100 a b\n#Entity FBUSD\nGPU 0 5\n",
		lines(sarBanner, "10:00:00"+sarHeader, "10:10:00 5 8 1 10.00 1 3", oldFreeHeader, "Mem: 7985 7701 284 0 1 60"),
	} {
		f.Add([]byte(seed), byte(0))
		f.Add([]byte(seed), byte(0xff))
	}
	f.Fuzz(func(t *testing.T, data []byte, flags byte) {
		var options logs.Options
		for bit, set := range []func(){
			func() { options.Interval = time.Second },
			func() { options.Unit = "KiB" },
			func() { options.TimeUnit = "s" },
			func() { options.ValueColumns = []string{"2"} },
			func() { options.TimeColumn = "1" },
			func() { options.NameColumn = "3" },
			func() { options.Format = formats.Names()[len(data)%len(formats.Names())] },
		} {
			if flags>>bit&1 == 1 {
				set()
			}
		}
		if err := checkWellFormed(data, options); err != nil {
			t.Fatal(err)
		}
	})
}

func FuzzPrometheus(f *testing.F) {
	f.Add([]byte(answer(
		rangeSeries(`"__name__":"process_resident_memory_bytes","job":"a","pid":"1"`, "1", "NaN"),
		rangeSeries(`"pod":"b"`, "2097152"),
	)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := checkWellFormed(data, logs.Options{Format: "prometheus"}); err != nil {
			t.Fatal(err)
		}
	})
}
