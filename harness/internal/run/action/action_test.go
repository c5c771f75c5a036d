package action_test

import (
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/action"
	"github.com/gpusoak/gpusoak/harness/internal/run/bubble"
	"github.com/gpusoak/gpusoak/harness/internal/run/program"
	"github.com/gpusoak/gpusoak/scenarios"
)

func TestAction(t *testing.T) { bubble.RunSpecs(t, "action") }

// taking works after that long.
func taking(length time.Duration) action.Func {
	return func(ctx context.Context) error {
		select {
		case <-time.After(length):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func until(seconds float64) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	bubble.At(seconds, cancel)
	return ctx
}

// repeat runs a phase, and sums what was reported.
func repeat(run, phase context.Context, a *action.Action) (total record.Action) {
	a.ReportEvery = time.Second
	a.Report = func(counts record.Action) {
		total.Done += counts.Done
		total.Failed += counts.Failed
		total.Error = counts.Error
	}
	a.Repeat(run, phase)
	return total
}

var _ = Describe("an action", func() {
	DescribeTable("in 9.9 s", func(deed action.Func, rate float64, parallel int, want record.Action, end float64) {
		bubble.Run(func() {
			a := &action.Action{Deed: deed, Rate: rate, Parallel: parallel}
			Expect(repeat(context.Background(), until(9.9), a)).To(Equal(want))
			Expect(bubble.Now()).To(Equal(end))
		})
	},
		Entry("keeps its rate, whatever may be under way at once", taking(0), 5.0, 3, record.Action{Done: 50}, 9.9),
		Entry("has only so many under way, and lets those finish", taking(time.Second), math.Inf(1), 3,
			record.Action{Done: 30}, 10.0),
		Entry("gives up on one that hangs", taking(time.Hour), 5.0, 1,
			record.Action{Failed: 1, Error: "it had not finished long after its phase"}, 14.9),
		Entry("counts failures apart", action.Func(func(context.Context) error { return errors.New("no") }), 1.0, 1,
			record.Action{Failed: 10, Error: "no"}, 9.9),
		Entry("waits for a busy agent before it counts a failure",
			action.Func(func(context.Context) error { return program.Busy("busy") }), 5.0, 1,
			record.Action{Failed: 3, Error: "busy"}, 9.9),
	)

	bubble.It("is dropped at once, and is no failure, when the run is stopped", func() {
		run := until(3)
		Expect(repeat(run, run, &action.Action{Deed: taking(time.Hour), Rate: 1, Parallel: 1})).To(BeZero())
		Expect(bubble.Now()).To(Equal(3.0))
	})

	DescribeTable("is awaited", func(worksFrom float64, want OmegaMatcher, end float64) {
		bubble.Run(func() {
			starting := func(context.Context) error {
				if bubble.Now() < worksFrom {
					return errors.New("refused")
				}
				return nil
			}
			a := &action.Action{Deed: action.Func(starting)}
			Expect(a.Await(until(10.1), func(error) {})).To(want)
			Expect(bubble.Now()).To(Equal(end))
		})
	},
		Entry("until it works", 4.0, Succeed(), 4.0),
		Entry("until the time is up", 60.0, MatchError("refused"), 10.1),
	)
})

var _ = Describe("a request", func() {
	do := func(spec scenarios.Action, handler http.HandlerFunc) error {
		GinkgoHelper()
		server := httptest.NewServer(handler)
		DeferCleanup(server.Close)
		spec.Request = server.URL + "/infer?token=hunter22"
		request, err := action.NewRequest(spec.WithDefaults())
		Expect(err).NotTo(HaveOccurred())
		defer request.Rest()
		return request.Do(context.Background())
	}

	It("has its method, headers and body", func() {
		file := filepath.Join(GinkgoT().TempDir(), "body")
		Expect(os.WriteFile(file, []byte("\xff\x00"), 0o600)).To(Succeed())
		got := make(chan []string, 1)
		spec := scenarios.Action{Method: "put", BodyFile: file, Headers: map[string]string{"host": "api", "x-a": "1"}}
		Expect(do(spec, func(_ http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			got <- []string{r.Method, r.Host, r.Header.Get("X-A"), string(body)}
		})).To(Succeed())
		Expect(got).To(Receive(HaveExactElements("PUT", "api", "1", "\xff\x00")))
	})

	DescribeTable("fails, without giving its address", func(handler http.Handler, want string) {
		Expect(do(scenarios.Action{}, handler.ServeHTTP)).To(MatchError(want))
	},
		Entry("on an error status", http.NotFoundHandler(), "HTTP status 404"),
		Entry("on a redirect to another host",
			http.RedirectHandler("http://127.0.0.2:1/", http.StatusFound), "HTTP status 302"),
		Entry("on an answer that breaks off", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "10")
		}), "unexpected EOF"),
	)
})
