// Package prometheus fetches the history of a query from a Prometheus server, with the limits and
// restarts of the pods in it. Package logs turns what it fetched into series. It judges nothing.
package prometheus

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/httpauth"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
)

const (
	// requestTimeout is above the two minutes after which Prometheus gives up, so that its own error comes first.
	requestTimeout = 150 * time.Second
	// maxAnswerBytes bounds one answer.
	maxAnswerBytes = 128 * catalog.MiB
	maxRedirects   = 10
)

// flagNames are the flags of analyze that advice on a refused login names.
var flagNames = httpauth.Names{
	Token:      "--bearer-token-file",
	Password:   "--username and --password-file",
	CA:         "--ca-file",
	Cert:       "--cert-file and --key-file",
	ServerName: "--server-name",
	Insecure:   "--insecure-skip-verify",
}

// errTooMuch is wrapped by the errors that a request for fewer points may avoid.
var errTooMuch = errors.New("narrow the query, or raise --step")

// validHeader matches a name of one word, and a value of one line.
var validHeader = regexp.MustCompile(`^ *[\w.-]+ *:[^\x00-\x08\x0a-\x1f\x7f]*\s*$`)

// Client asks one server. It may be used from several goroutines.
type Client struct {
	base   *url.URL
	login  httpauth.Config
	header http.Header
	http   *http.Client

	mutex    sync.Mutex
	warnings text.Notes
}

// NewClient takes the server's URL, with any path prefix, and headers to send as "Name: value".
func NewClient(address string, login httpauth.Config, headers []string) (*Client, error) {
	base, err := url.Parse(address)
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "" {
		return nil, errors.New("--prometheus needs the server's URL, such as http://localhost:9090")
	}
	if password, given := base.User.Password(); given {
		login.Username = base.User.Username()
		login.Password = password
	}
	base.User = nil
	base.Path, _, _ = strings.Cut(base.Path, "/api/v1/")

	// Compressing an answer takes the server longer than making it.
	header := http.Header{"Accept-Encoding": {"identity"}}
	for _, line := range headers {
		name, value, _ := strings.Cut(line, ":")
		if !validHeader.MatchString(line) {
			return nil, errors.New(`--header needs a name and a value, as in "X-Scope-OrgID: team"`)
		}
		header.Set(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	client, err := httpauth.NewClient(login)
	if err != nil {
		return nil, err
	}
	client.Timeout = requestTimeout
	client.CheckRedirect = func(next *http.Request, before []*http.Request) error {
		if len(before) >= maxRedirects {
			return fmt.Errorf("it redirected %d times", maxRedirects)
		}
		// Any header may be a key, and Go drops only those that it knows for one.
		if httpauth.LeftFirstServer(next) {
			next.Header = http.Header{}
		}
		return nil
	}
	return &Client{base: base, login: login, header: header, http: client}, nil
}

// Name is the server's URL, without a login or parameters.
func (c *Client) Name() string {
	return (&url.URL{Scheme: c.base.Scheme, Host: c.base.Host, Path: c.base.Path}).String()
}

// Close ends the connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// get asks an endpoint of the API, and gives the series of the answer.
func (c *Client) get(ctx context.Context, endpoint string, parameters url.Values) ([]answerSeries, error) {
	address := c.base.JoinPath("api/v1", endpoint)
	all := address.Query()
	for name, values := range parameters {
		all[name] = values
	}
	address.RawQuery = all.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header = c.header
	request.Host = cmp.Or(c.header.Get("Host"), request.Host)
	response, err := c.http.Do(request)
	if err != nil {
		return nil, c.unreachable(err)
	}
	defer response.Body.Close()

	limited := &io.LimitedReader{R: response.Body, N: maxAnswerBytes}
	sent, err := readBody(limited)
	switch {
	case err != nil:
		return nil, fmt.Errorf("the server's answer broke off: %w", err)
	case limited.N == 0:
		return nil, fmt.Errorf("an answer is over %d MiB: %w", maxAnswerBytes/catalog.MiB, errTooMuch)
	}
	return c.readAnswer(response, sent)
}

// unreachable words the error of a request that got no answer.
func (c *Client) unreachable(err error) error {
	advice := c.login.ErrorAdvice(err, flagNames)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err // the URL has the whole query in it
	}
	if advice == "" {
		advice = "check that it is running, and its URL"
	}
	return fmt.Errorf("cannot reach the server: %w; %s", err, advice)
}

func (c *Client) readAnswer(response *http.Response, sent body) ([]answerSeries, error) {
	a, err := sent.parse()
	advice := c.login.StatusAdvice(response.StatusCode, flagNames)
	switch {
	case advice != "":
		return nil, fmt.Errorf("%s: %s", response.Status, advice)
	case a.Error != "" && a.askedTooMuch():
		return nil, fmt.Errorf("the server gave up: %s; %w", a.Error, errTooMuch)
	case a.Error != "":
		return nil, fmt.Errorf("the server refused the query: %s", a.Error)
	case response.StatusCode == http.StatusGatewayTimeout:
		return nil, fmt.Errorf("the server answered %s: %w", response.Status, errTooMuch)
	case response.StatusCode >= http.StatusTooManyRequests:
		return nil, fmt.Errorf("the server answered %s: %s", response.Status, sent.quoteStart())
	case a.Status == "" && response.StatusCode == http.StatusBadRequest && c.base.Scheme == "http":
		return nil, fmt.Errorf("the server answered %s: %s; it may need https://", response.Status, sent.quoteStart())
	case a.Status == "" && !bytes.HasPrefix(sent.text, []byte(`{"status":`)):
		return nil, fmt.Errorf("%s is not Prometheus's API, as it answered %s with %s: "+
			"give the server's URL with its path prefix, if it has one",
			response.Request.URL.Path, response.Status, sent.quoteStart())
	case err != nil:
		return nil, fmt.Errorf("cannot read the server's answer: %w", err)
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, warning := range a.Warnings {
		c.warnings.Add("the server warned, so its answer may be partial: %s", warning)
	}
	return a.Data.Result, nil
}

func (b body) quoteStart() string {
	const enough = 1000
	return text.Quote(strings.Join(strings.Fields(string(b.text[:min(len(b.text), enough)])), " "))
}
