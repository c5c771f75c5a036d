package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/httpstream"
	"k8s.io/client-go/tools/remotecommand"
)

// longestSilence is how long a stream may carry nothing. A node that goes down does not close its streams.
const longestSilence = 45 * time.Second

// Exec runs a command in a container and copies its output.
func (c *Client) Exec(ctx context.Context, namespace, pod, container string, command []string, to io.Writer) error {
	request := c.rest.Post().
		AbsPath(c.Pods(namespace).path, pod, "exec").
		Param("container", container).
		Param("stdout", "true").
		Param("stderr", "true")
	for _, word := range command {
		request.Param("command", word)
	}
	executor, err := c.executor(request.URL())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(longestSilence, func() { cancel(fmt.Errorf("nothing came for %s", longestSilence)) })
	defer silence.Stop()
	var stderr head
	err = executor.StreamWithContext(ctx,
		remotecommand.StreamOptions{Stdout: timerResetter{to, silence}, Stderr: &stderr})
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case stderr.String() != "":
		return errors.New(stderr.String())
	}
	return err
}

// executor prefers WebSockets, as kubectl does: more proxies pass them.
func (c *Client) executor(address *url.URL) (remotecommand.Executor, error) {
	socket, err := remotecommand.NewWebSocketExecutor(c.config, http.MethodGet, address.String())
	if err != nil {
		return nil, err
	}
	spdy, err := remotecommand.NewSPDYExecutor(c.config, http.MethodPost, address)
	if err != nil {
		return nil, err
	}
	return remotecommand.NewFallbackExecutor(socket, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
}

// timerResetter restarts the silence timer at each write.
type timerResetter struct {
	io.Writer
	silence *time.Timer
}

func (w timerResetter) Write(p []byte) (int, error) {
	w.silence.Reset(longestSilence)
	return w.Writer.Write(p)
}

// head keeps the start of what is written. It is locked because an abandoned stream may still write.
type head struct {
	mu   sync.Mutex
	text []byte
}

func (h *head) Write(p []byte) (int, error) {
	const most = 500
	h.mu.Lock()
	defer h.mu.Unlock()
	h.text = append(h.text, p[:min(len(p), most-len(h.text))]...)
	return len(p), nil
}

func (h *head) String() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return strings.TrimSpace(string(h.text))
}
