package harness

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/httpauth"
	"github.com/gpusoak/gpusoak/harness/internal/logs"
	"github.com/gpusoak/gpusoak/harness/internal/prometheus"
	"github.com/gpusoak/gpusoak/harness/result"
)

// PrometheusQuery says what to ask of which server. Only the URL is needed.
type PrometheusQuery struct {
	URL   string        // with the server's path prefix, if it has one
	Query string        // in PromQL; by default the working set of each container
	Since time.Duration // how far back from Until; a week by default
	Until time.Time     // now by default
	Step  time.Duration // between points; by default one that gives about 4,000

	BearerTokenFile        string
	Username, PasswordFile string
	CAFile                 string // in place of the system's authorities
	CertFile, KeyFile      string
	ServerName             string // that the server's certificate must have, if not the URL's
	InsecureSkipVerify     bool
	Headers                []string // each as "Name: value"

	// Progress, if set, is told how far the fetch has come, from 0 to 1, and how many series it has found.
	Progress func(share float64, series int)
}

const defaultSince = 7 * 24 * time.Hour

// AnalyzePrometheus judges the history that a Prometheus server has, as Analyze does a saved answer. Series of pods
// get their limits and restarts from cAdvisor and kube-state-metrics. The findings come worst first.
func AnalyzePrometheus(
	ctx context.Context, query PrometheusQuery, reading LogOptions, judging JudgeOptions,
) (*result.Result, error) {
	budget, err := newLogBudget(judging.Budget)
	if err != nil {
		return nil, err
	}
	request, err := query.request(logs.Options(reading))
	if err != nil {
		return nil, err
	}
	client, err := prometheus.NewClient(query.URL, query.login(), query.Headers)
	if err != nil {
		return nil, err
	}
	defer client.Close()

	history, err := client.Fetch(ctx, request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", client.Name(), err)
	}
	judge := logJudge{
		source:        client.Name(),
		budget:        budget,
		limit:         judging.Limit,
		triggersGiven: len(reading.Triggers) > 0,
	}
	return judgeHistory(history, judge, judging.AllSamples)
}

func (q PrometheusQuery) request(reading logs.Options) (prometheus.Request, error) {
	if q.Until.IsZero() {
		q.Until = time.Now()
	}
	window, err := prometheus.NewWindow(q.Until, cmp.Or(q.Since, defaultSince), q.Step)
	request := prometheus.Request{Query: cmp.Or(q.Query, prometheus.DefaultQuery), Window: window, Reading: reading}
	if q.Progress != nil {
		request.Report = func(p prometheus.Progress) { q.Progress(p.Share, p.Series) }
	}
	return request, cmp.Or(err, reading.Validate())
}

func (q PrometheusQuery) login() httpauth.Config {
	return httpauth.Config{
		BearerTokenFile:    q.BearerTokenFile,
		Username:           q.Username,
		PasswordFile:       q.PasswordFile,
		CAFile:             q.CAFile,
		CertFile:           q.CertFile,
		KeyFile:            q.KeyFile,
		ServerName:         q.ServerName,
		InsecureSkipVerify: q.InsecureSkipVerify,
	}
}
