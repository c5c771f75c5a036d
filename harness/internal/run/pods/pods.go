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
	// maxResponseBytes is far more than the few hundred pods of one node take.
	maxResponseBytes = 32 << 20
)

// Node is this node's name in its cluster, or empty outside one. A pod's host
// name is its own, so whoever starts the pod has to pass this in.
func Node() string { return os.Getenv("GPUSOAK_NODE") }

// List gives the containers of this node's pods that match a label selector. An
// empty namespace is that of the pod that we run in.
func List(ctx context.Context, namespace, selector string) ([]Container, error) {
	host := os.Getenv("KUBERNETES_SERVICE_HOST")
	if host == "" || Node() == "" {
		return nil, errors.New("a pod can be found by its label only from inside its cluster: " +
			"use kubectl gpusoak run, or --match on the node itself")
	}
	// It is read each time, since the kubelet replaces the token within the hour.
	account, err := readServiceAccount()
	if err != nil {
		return nil, fmt.Errorf("read the pod's service account: %w", err)
	}
	query := url.Values{
		"labelSelector": {selector},
		"fieldSelector": {"spec.nodeName=" + Node()},
		// Version 0 is answered from the server's cache, which is indexed by node.
		"resourceVersion": {"0"},
	}
	port := cmp.Or(os.Getenv("KUBERNETES_SERVICE_PORT"), "443")
	address := url.URL{
		Scheme:   "https",
		Host:     net.JoinHostPort(host, port),
		Path:     "/api/v1/namespaces/" + cmp.Or(namespace, account.namespace) + "/pods",
		RawQuery: query.Encode(),
	}
	body, err := account.get(ctx, address.String())
	if err != nil {
		return nil, fmt.Errorf("ask Kubernetes for the pods with %s: %w", selector, err)
	}
	return parsePodList(body)
}

// serviceAccount is what Kubernetes mounts into a pod so that it can call the API.
type serviceAccount struct {
	token         string
	caCertificate []byte // in PEM
	namespace     string
}

func readServiceAccount() (serviceAccount, error) {
	token, tokenErr := os.ReadFile(filepath.Join(accountDir, "token"))
	caCertificate, caErr := os.ReadFile(filepath.Join(accountDir, "ca.crt"))
	namespace, namespaceErr := os.ReadFile(filepath.Join(accountDir, "namespace"))
	account := serviceAccount{
		token:         strings.TrimSpace(string(token)),
		caCertificate: caCertificate,
		namespace:     string(namespace),
	}
	return account, cmp.Or(tokenErr, caErr, namespaceErr)
}

func (a serviceAccount) get(ctx context.Context, address string) ([]byte, error) {
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(a.caCertificate)
	client := http.Client{
		Timeout:   timeout,
		Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}, DisableKeepAlives: true},
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+a.token)
	request.Header.Set("User-Agent", "gpusoak")
	response, err := client.Do(request)
	if err != nil {
		return nil, cmp.Or(errors.Unwrap(err), err) // without the address, which says nothing new
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes))
	if err == nil && response.StatusCode != http.StatusOK {
		var status struct{ Message string }
		_ = json.Unmarshal(body, &status) // a proxy's answer is not JSON, and then the status line serves
		err = errors.New(cmp.Or(status.Message, response.Status))
	}
	return body, err
}
