package main_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// censusFewest is the fewest programs that make a census.
	censusFewest = 15
	// censusInconclusiveOneIn is the target: at most one program in five is inconclusive at a length.
	censusInconclusiveOneIn = 5
	// censusStagger is the time between starts. All at once, they would starve each other on a small machine.
	censusStagger = 2 * time.Second
	// censusStartup is far longer than any of the servers needs to listen.
	censusStartup = 90 * time.Second
)

// censusColumn is one way of watching each program.
type censusColumn struct {
	name, length string
	flags        string
	// mayFail is set for a watch that is too short for caches to fill, and is only reported.
	mayFail bool
	// batch is set for watches that would starve each other. They come after the other columns, so many at a time.
	batch int
}

// censusRow is an installed program, with its watches.
type censusRow struct {
	program censusProgram
	version string
	watches map[censusColumn]*censusWatch
}

// censusWatch is one gpusoak that watches one program.
type censusWatch struct {
	home   *censusHome
	cmd    *exec.Cmd
	result result.Result
	err    error // why there is no verdict that counts
}

// BenchmarkCensus has gpusoak watch real, healthy programs. It fails if any of them fails,
// or if too many are inconclusive. docs/census.md has the method and the settings.
func BenchmarkCensus(b *testing.B) {
	takeCensus(b, censusColumn{name: "2m", length: "2m"}, censusColumn{name: "10m", length: "10m"})
}

// BenchmarkTracedCensus does the same with --trace. The fast watch gives the programs' caches hours to fill.
func BenchmarkTracedCensus(b *testing.B) {
	takeCensus(b,
		censusColumn{name: "traced", length: "150s", flags: "--trace", mayFail: true},
		censusColumn{name: "traced-fast", length: "5m", flags: "--trace --speed 100", batch: 7})
}

func takeCensus(b *testing.B, columns ...censusColumn) {
	rows := installedCensus(b)
	binary := censusBinary(b)
	for b.Loop() {
		runs, err := filepath.Abs(cmp.Or(os.Getenv("GPUSOAK_CENSUS_RUNS"), b.TempDir()))
		check(b, err)
		for _, row := range rows {
			for _, column := range columns {
				row.watches[column] = newCensusWatch(b, binary, runs, row, column)
			}
		}
		runCensus(rows, columns)

		printCensus(rows, columns)
		for _, column := range columns {
			scoreCensus(b, rows, column)
		}
	}
	b.ReportMetric(float64(len(rows)), "programs")
}

func runCensus(rows []censusRow, columns []censusColumn) {
	var together []*censusWatch
	var later [][]*censusWatch
	for _, column := range slices.Backward(columns) { // the short ones end within the long ones
		var watches []*censusWatch
		for _, row := range rows {
			watches = append(watches, row.watches[column])
		}
		if column.batch == 0 {
			together = append(together, watches...)
		} else {
			later = slices.AppendSeq(later, slices.Chunk(watches, column.batch))
		}
	}
	for _, batch := range slices.Insert(later, 0, together) {
		var running sync.WaitGroup
		for _, watch := range batch {
			running.Go(watch.run)
			time.Sleep(censusStagger)
		}
		running.Wait()
	}
}

// installedCensus gives the programs that this machine has. It skips the benchmark if they are too few.
func installedCensus(b *testing.B) []censusRow {
	var rows []censusRow
	var missing []censusProgram
	for _, program := range readCensus(b) {
		version, err := newCensusHome(b, program).version()
		if err != nil {
			fmt.Printf("%s is left out: %v\n", program.Name, err)
			missing = append(missing, program)
			continue
		}
		rows = append(rows, censusRow{program: program, version: version, watches: map[censusColumn]*censusWatch{}})
	}
	if len(missing) > 0 {
		fmt.Printf("To add what is missing:%s\n", installAdvice(missing))
	}
	if len(rows) < censusFewest {
		fmt.Printf("The census is skipped: it needs %d programs, and %d are installed.\n", censusFewest, len(rows))
		b.SkipNow() // the message of b.Skip would show only with -v
	}
	return rows
}

func censusBinary(b *testing.B) string {
	given := os.Getenv("GPUSOAK_CENSUS_BINARY")
	if given == "" {
		return buildBinary(b)
	}
	binary, err := filepath.Abs(given)
	check(b, err)
	_, err = exec.LookPath(binary)
	if err != nil {
		b.Fatalf("GPUSOAK_CENSUS_BINARY: %v", err)
	}
	return binary
}

func newCensusWatch(b *testing.B, binary, runs string, row censusRow, column censusColumn) *censusWatch {
	program := row.program
	out := filepath.Join(runs, column.name, program.Name)
	check(b, os.MkdirAll(filepath.Dir(out), 0o755))
	err := os.Mkdir(out, 0o755)
	if err != nil {
		b.Fatalf("%v; GPUSOAK_CENSUS_RUNS must not hold an earlier census", err)
	}
	home := newCensusHome(b, program)
	home.setUp(b)

	words := []string{binary, "watch", "--duration", column.length, "--out", out, "--format", "json",
		"--name", program.Name, "--agent-version", row.version}
	words = append(words, strings.Fields(column.flags)...)
	if program.TimeOfDay && slices.Contains(words, "--speed") {
		words = append(words, "--fast-wall-clock")
	}
	if program.TTY {
		words = append(words, "--tty")
	}
	if program.Scrape {
		words = append(words, "--scrape", "http://"+home.address+"/metrics")
	}
	cmd := home.command(slices.Concat(words, []string{"--"}, home.resolve(program.Command)))
	// A benchmark that is killed leaves no watch. The kernel may share the CPUs out by session, and each agent has one.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM, Setsid: true}
	return &censusWatch{home: home, cmd: cmd}
}

// run watches the program to the end.
func (w *censusWatch) run() {
	var stdout, stderr bytes.Buffer
	w.cmd.Stdout = &stdout
	w.cmd.Stderr = &stderr
	w.home.releasePorts()
	w.err = w.cmd.Start()
	if w.err != nil {
		return
	}
	if w.home.program.Listens || w.home.program.Scrape {
		w.err = awaitServer(w.home.address)
	}
	exit := w.cmd.Wait() // a verdict other than a pass is an error to exec
	if json.Unmarshal(stdout.Bytes(), &w.result) != nil {
		w.err = errors.Join(fmt.Errorf("gpusoak gave no result: %s", &stderr), exit)
	}
}

// awaitServer connects once, so that a server that never came up is not counted as a healthy one.
func awaitServer(address string) error {
	deadline := time.Now().Add(censusStartup)
	for {
		connection, err := net.Dial("tcp", address)
		if err == nil {
			return connection.Close()
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("it did not listen within %v: %w", censusStartup, err)
		}
		time.Sleep(time.Second)
	}
}

// notPassed gives the findings that kept the watch from passing.
func (w *censusWatch) notPassed() []result.Finding {
	return slices.DeleteFunc(slices.Clone(w.result.Findings), func(f result.Finding) bool {
		return f.Verdict == result.Pass || f.Advisory && f.Verdict == result.Inconclusive
	})
}

// cell is the verdict, with the metric (or else the check) and the rule of whatever did not pass.
func (w *censusWatch) cell() string {
	if w.err != nil {
		return "error"
	}
	var causes []string
	for _, f := range w.notPassed() {
		cause := cmp.Or(string(f.Metric), f.Check)
		if f.Rule != "" {
			cause += " `" + f.Rule + "`"
		}
		if f.Verdict != w.result.Verdict {
			cause += " (" + string(f.Verdict) + ")"
		}
		causes = append(causes, cause)
	}
	if len(causes) == 0 {
		return string(w.result.Verdict)
	}
	return fmt.Sprintf("%s: %s", w.result.Verdict, strings.Join(causes, ", "))
}

// printCensus prints the table in Markdown, and then what did not pass. b.Log would cut it at ten lines.
func printCensus(rows []censusRow, columns []censusColumn) {
	fmt.Print("\n| Program | Language | Version |")
	for _, column := range columns {
		fmt.Printf(" %s |", column.name)
	}
	fmt.Printf("\n|---|---|---|%s\n", strings.Repeat("---|", len(columns)))
	var summaries string
	for _, row := range rows {
		fmt.Printf("| %s | %s | %s |", row.program.Name, row.program.Language, row.version)
		for _, column := range columns {
			watch := row.watches[column]
			fmt.Printf(" %s |", watch.cell())
			for _, f := range watch.notPassed() {
				summaries += fmt.Sprintf("%s, %s: %s\n", column.name, f.Verdict, f.Summary)
			}
		}
		fmt.Println()
	}
	fmt.Printf("\n%s\n", summaries)
}

// scoreCensus holds the watches of one column to the targets.
func scoreCensus(b *testing.B, rows []censusRow, column censusColumn) {
	names := map[result.Verdict][]string{}
	for _, row := range rows {
		watch := row.watches[column]
		if watch.err != nil {
			b.Errorf("%s, %s: %v", row.program.Name, column.name, watch.err)
			continue
		}
		names[watch.result.Verdict] = append(names[watch.result.Verdict], row.program.Name)
	}
	failed := names[result.Fail]
	inconclusive := names[result.Inconclusive]
	// The metrics of a benchmark that fails are not shown.
	fmt.Printf("%s: %d of %d failed, %d inconclusive\n", column.name, len(failed), len(rows), len(inconclusive))
	b.ReportMetric(float64(len(failed)), "failed-"+column.name)
	b.ReportMetric(float64(len(inconclusive)), "inconclusive-"+column.name)
	if len(failed) > 0 && !column.mayFail {
		b.Errorf("%s: healthy programs failed: %v", column.name, failed)
	}
	// What cannot be traced is rightly inconclusive.
	if len(inconclusive)*censusInconclusiveOneIn > len(rows) && column.flags == "" {
		b.Errorf("%s: over one in %d is inconclusive: %v", column.name, censusInconclusiveOneIn, inconclusive)
	}
}
