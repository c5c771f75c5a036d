// Package pods asks Kubernetes, from inside a pod, which containers run on this
// node. It makes its one request by hand, as client-go would add 21 MiB to every
// process of a run.
package pods

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	accountDir = "/var/run/secrets/kubernetes.io/serviceaccount"
	timeout    = 15 * time.Second
	// largestAnswer is far more than the few hundred pods of one node.
	largestAnswer = 32 << 20
)

// Node is this node's name in its cluster, or empty outside one. A pod's host
// name is its own, so whoever starts the pod has to pass this in.
func Node() string { return os.Getenv("GPUSOAK_NODE") }

// List gives the containers of this node's pods that match a label selector. An
// empty namespace is that of the pod that we run in.
func List(ctx context.Context, namespace, selector string) ([]Container, error) {
	host, port := os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")
	if host == "" || Node() == "" {
		return nil, errors.New("a pod can be found by its label only from inside its cluster: use kubectl gpusoak run, or --match on the node itself")
	}
	// The token is read each time, as the kubelet replaces it within the hour.
	var token, authority, own []byte
	for name, into := range map[string]*[]byte{"token": &token, "ca.crt": &authority, "namespace": &own} {
		var err error
		if *into, err = os.ReadFile(filepath.Join(accountDir, name)); err != nil {
			return nil, fmt.Errorf("read the pod's service account: %w", err)
		}
	}
	address := url.URL{
		Scheme: "https", Host: net.JoinHostPort(host, cmp.Or(port, "443")), Path: "/api/v1/namespaces/" + cmp.Or(namespace, string(own)) + "/pods",
		// Version 0 is answered from the server's cache, which is indexed by node.
		RawQuery: url.Values{"labelSelector": {selector}, "fieldSelector": {"spec.nodeName=" + Node()}, "resourceVersion": {"0"}}.Encode(),
	}
	body, err := get(ctx, address.String(), strings.TrimSpace(string(token)), authority)
	if err != nil {
		return nil, fmt.Errorf("ask Kubernetes for the pods with %s: %w", selector, err)
	}
	return parse(body)
}

func get(ctx context.Context, address, token string, authority []byte) ([]byte, error) {
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(authority)
	client := http.Client{Timeout: timeout, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}, DisableKeepAlives: true}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("User-Agent", "gpusoak")
	response, err := client.Do(request)
	if err != nil {
		return nil, cmp.Or(errors.Unwrap(err), err) // without the address, which says nothing new
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, largestAnswer))
	if err == nil && response.StatusCode != http.StatusOK {
		var status struct{ Message string }
		_ = json.Unmarshal(body, &status) // a proxy's answer has only its code
		err = errors.New(cmp.Or(status.Message, response.Status))
	}
	return body, err
}
