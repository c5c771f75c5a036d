package watch_test

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/harness/internal/run/fake"
	"github.com/gpusoak/gpusoak/harness/internal/run/program"
	"github.com/gpusoak/gpusoak/harness/internal/run/scrape"
	"github.com/gpusoak/gpusoak/harness/internal/run/watch"
	"github.com/gpusoak/gpusoak/scenarios"
)

const page = "http://localhost:9400/metrics"

var scraped = scenarios.Agent{Name: "agent", PID: attachedPID, Scrape: page}

// client answers for an agent's page. Its heap profile is always the same.
type client func(ctx context.Context, address string) (string, error)

func (c client) Get(ctx context.Context, address string) (scrape.Answer, error) {
	body, err := c(ctx, address)
	return scrape.Answer{Body: []byte(body)}, err
}

func (client) Heap(context.Context, string) (scrape.Heap, error) {
	return scrape.Heap{Raw: []byte("profile"), Functions: map[string]int64{"main.hoard": 7}}, nil
}

func (client) Close() {}

func (n *node) serve(answer client) {
	n.edges.NewClient = func(scrape.Target) (watch.Client, error) { return answer, nil }
}

// after is a page that answers so after a delay.
func after(delay time.Duration, body string, err error) client {
	return func(ctx context.Context, _ string) (string, error) {
		select {
		case <-time.After(delay):
			return body, err
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

var _ = Describe("scraping", func() {
	bubble.It("goes at the phase's rate or once a sample, and parses at most two pages a sample", func() {
		n := newNode()
		n.serve(after(0, "a 1\nb 2", nil))
		n.start(scraped)
		bubble.Until(1.1)
		n.watcher.ScrapeAt(4)
		bubble.Until(2.1)
		n.watcher.ScrapeAt(0)
		n.stopAt(3.5)
		Expect(fake.Times[record.Scrape](n.record)).To(Equal([]float64{0, 1, 1.25, 1.5, 1.75, 2, 3}))
		parsed := record.Scrape{Series: 2, Page: &record.Page{Families: record.Families{All: 2, Lasting: 2}}}
		unparsed := record.Scrape{Series: record.Unknown}
		Expect(fake.All[record.Scrape](n.record)).
			To(HaveExactElements(parsed, parsed, unparsed, parsed, unparsed, parsed, parsed))
	})

	DescribeTable("flat out", func(answer client, times ...float64) {
		bubble.Run(func() {
			n := newNode()
			n.serve(answer)
			n.start(scraped)
			bubble.Until(0)
			n.watcher.ScrapeAt(scenarios.Rate(math.Inf(1)))
			n.stopAt(0.14)
			Expect(fake.Times[record.Scrape](n.record)).To(Equal(times))
		})
	},
		Entry("makes one request at a time", after(30*time.Millisecond, "a 1", nil), 0.03, 0.06, 0.09, 0.12),
		// The second comes at once, as the new rate replaces the pause after the first.
		Entry("pauses after a refusal", after(0, "", errors.New("refused")), 0.0, 0.0, 0.05, 0.1),
	)

	bubble.It("records each timeout of a hung page, and delays neither the ticks nor the stop", func() {
		n := newNode()
		n.serve(after(scrape.Timeout, "", errors.New("no answer")))
		n.start(scraped)
		n.stopAt(22.5)
		Expect(bubble.Now()).To(Equal(22.5))
		Expect(fake.Times[record.Tick](n.record)).To(HaveLen(23))
		Expect(fake.Times[record.Scrape](n.record)).To(Equal([]float64{10, 20}))
		Expect(fake.All[record.Scrape](n.record)).
			To(HaveEach(record.Scrape{Took: 10_000, Series: record.Unknown, Error: "no answer"}))
	})

	DescribeTable("tells the user once of a page that it has never read", func(answer client, seconds ...float64) {
		bubble.Run(func() {
			var told []float64
			n := newNode()
			n.config.Notice = func(line string) {
				Expect(line).To(HavePrefix("agent cannot pass until its page can be read: "))
				told = append(told, bubble.Now())
			}
			n.serve(answer)
			n.start(scraped)
			n.stopAt(40.5)
			Expect(told).To(HaveExactElements(seconds))
		})
	},
		Entry("at once for a refused login", after(0, "", &scrape.SettingError{Cause: errors.New("401")}), 0.0),
		Entry("after its time to start for no answer", after(0, "", errors.New("refused")), 30.0),
		Entry("and for one that is no metrics", after(0, "<html>", nil), 30.0),
		Entry("never for a slow one", after(9*time.Second, "a 1", nil)),
	)

	bubble.It("records a page that is not metrics as one event, never as zero series", func() {
		n := newNode()
		n.serve(after(time.Millisecond, "<html>", nil))
		n.start(scraped)
		n.stopAt(2.5)
		Expect(n.eventsAfterStart()).To(HaveExactElements(HavePrefix("0.001 read-failed agent: its metrics could not")))
		Expect(fake.All[record.Scrape](n.record)).To(And(HaveLen(3), HaveEach(HaveField("Series", record.Unknown))))
		Expect(fake.All[record.Scrape](n.record)).To(HaveEach(HaveField("Garbled", true)))
	})
})

var _ = Describe("an agent's per-process figures", func() {
	const pattern = `^(?P<pid>\d+) uses (?P<value>\d+)$`
	write := func(path, text string) { Expect(os.WriteFile(path, []byte(text), 0o644)).To(Succeed()) }

	bubble.It("are read from its page, in bytes and percent", func() {
		spec := scraped
		spec.Accuracy.Memory = scenarios.Figure{Metric: "used", PIDLabel: "pid", Unit: "MiB"}
		spec.Accuracy.Utilization = scenarios.Figure{Metric: "busy", PIDLabel: "pid", Unit: "ratio"}
		n := newNode()
		n.serve(after(0, "used{pid=\"7\"} 3\nbusy{pid=\"7\"} 0.5", nil))
		n.start(spec)
		n.stopAt(0.5)
		Expect(fake.All[record.Figures](n.record)).To(Equal([]record.Figures{
			{Whole: true, Values: []record.Figure{{PID: 7, Value: 3 << 20}}},
			{Whole: true, Utilization: true, Values: []record.Figure{{PID: 7, Value: 50}}},
		}))
	})

	bubble.It("are read from the lines that are added to a file", func() {
		path := filepath.Join(GinkgoT().TempDir(), "log")
		write(path, "6 uses 1\n")
		spec := attached
		spec.Accuracy.Memory = scenarios.Figure{Pattern: pattern, File: path, Unit: "kB"}
		n := newNode()
		n.start(spec)
		bubble.Until(1.5)
		write(path, "6 uses 1\n7 uses 2\n7 uses 3\n")
		n.stopAt(3.5)
		Expect(fake.Times[record.Figures](n.record)).To(Equal([]float64{2}))
		Expect(fake.All[record.Figures](n.record)[0]).
			To(Equal(record.Figures{Values: []record.Figure{{PID: 7, Value: 3000}}}))
	})

	bubble.It("are read from a command, which is stopped when it hangs", func() {
		output := filepath.Join(GinkgoT().TempDir(), "output")
		write(output, "7 uses 2\n")
		spec := attached
		spec.Accuracy.Memory = scenarios.Figure{Pattern: pattern, Command: []string{"list"}, Unit: "B"}
		n := newNode()
		n.launcher.OnLaunch = func(p *fake.Program) error {
			p.Log = output
			return nil
		}
		n.start(spec)
		bubble.Until(1.25)
		n.launcher.Program(0).End(program.End{OK: true})
		n.stopAt(12.5)
		Expect(fake.All[record.Figures](n.record)).
			To(HaveExactElements(record.Figures{Whole: true, Values: []record.Figure{{PID: 7, Value: 2}}}))
		Expect(n.eventsAfterStart()).To(HaveExactElements(
			"12.25 read-failed agent: its per-process figures could not be read: the command took over 10s"))
		Expect(n.launcher.Program(1).Stopped).To(Equal(12.25))
	})
})
