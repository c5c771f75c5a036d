// Package api is the few calls that the plugin makes to Kubernetes. It uses
// client-go's transport without its clientset, which would compile every API group.
package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/go-logr/logr"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // OIDC, and advice for the providers that client-go has dropped
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
)

const (
	// mostPerSecond bounds the load on the API server, whatever the fleet's size.
	mostPerSecond = 50
	// requestTimeout is a little over the server's own.
	requestTimeout = 70 * time.Second
	retryPause     = 2 * time.Second
)

// Client is a connection to one cluster.
type Client struct {
	// Patience is how long a request is tried again while the server cannot
	// answer. Zero is one try.
	Patience time.Duration

	config *rest.Config
	rest   *rest.RESTClient
	notice func(string)
	told   sync.Map
}

// New does not contact the cluster. Notice takes each of the server's warnings once.
func New(config *rest.Config, notice func(string)) (*Client, error) {
	klog.SetLogger(logr.Discard()) // what matters comes back as an error too
	c := &Client{config: rest.CopyConfig(config), notice: notice}
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, corev1.SchemeGroupVersion) // for the server's errors
	c.config.GroupVersion = &corev1.SchemeGroupVersion
	c.config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	c.config.QPS = mostPerSecond
	c.config.Burst = mostPerSecond
	c.config.UserAgent = "kubectl-gpusoak"
	c.config.WarningHandler = c
	var err error
	c.rest, err = rest.RESTClientFor(c.config)
	if err != nil {
		return nil, fmt.Errorf("use the kubeconfig: %w", err)
	}
	return c, nil
}

// HandleWarningHeader is for client-go.
func (c *Client) HandleWarningHeader(_ int, _, text string) { c.tell("the cluster warns: " + text) }

func (c *Client) tell(text string) {
	if _, known := c.told.LoadOrStore(text, true); !known {
		c.notice(text)
	}
}

// do sends a request, and retries it while the server is away. It builds the request again
// for each try, as a body can be read only once.
func (c *Client) do(ctx context.Context, request func() *rest.Request) ([]byte, error) {
	for began := time.Now(); ; {
		limited, cancel := context.WithTimeout(ctx, requestTimeout)
		answer := request().Do(limited)
		cancel()
		err := answer.Error()
		if err == nil {
			return answer.Raw()
		}
		if ctx.Err() != nil || !transient(err) || time.Since(began) >= c.Patience {
			return nil, err
		}
		c.tell(fmt.Sprintf("%s does not answer; trying again for up to %s", c.config.Host, c.Patience))
		select {
		case <-ctx.Done():
		case <-time.After(retryPause):
		}
	}
}

// transient reports whether an error may go away by itself.
func transient(err error) bool {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	return !answered || status.Status().Code >= http.StatusInternalServerError || apierrors.IsTooManyRequests(err)
}

func collection[T Object](c *Client, group, namespace, plural string) Collection[T] {
	if namespace != "" {
		group += "/namespaces/" + namespace
	}
	return Collection[T]{c, group + "/" + plural}
}

const (
	core  = "/api/v1"
	batch = "/apis/batch/v1"
	rbac  = "/apis/rbac.authorization.k8s.io/v1"
)

// Nodes are the cluster's.
func (c *Client) Nodes() Collection[corev1.Node] {
	return collection[corev1.Node](c, core, "", "nodes")
}

// ResourceSlices are the devices that drivers for dynamic resource allocation publish.
func (c *Client) ResourceSlices() Collection[resourcev1.ResourceSlice] {
	return collection[resourcev1.ResourceSlice](c, "/apis/resource.k8s.io/v1", "", "resourceslices")
}

// Log gives the start of a container's output. It makes one try.
func (c *Client) Log(ctx context.Context, namespace, pod, container string) (string, error) {
	const mostBytes, brief = "262144", 10 * time.Second
	log, err := c.rest.Get().
		AbsPath(c.Pods(namespace).path, pod, "log").
		Param("container", container).
		Param("limitBytes", mostBytes).
		Timeout(brief).
		DoRaw(ctx)
	if err != nil {
		return "", err
	}
	return string(log), nil
}

// Pods are those of a namespace, or with none of all.
func (c *Client) Pods(namespace string) Collection[corev1.Pod] {
	return collection[corev1.Pod](c, core, namespace, "pods")
}

// Events are those of a namespace.
func (c *Client) Events(namespace string) Collection[corev1.Event] {
	return collection[corev1.Event](c, core, namespace, "events")
}

// ConfigMaps are those of a namespace.
func (c *Client) ConfigMaps(namespace string) Collection[corev1.ConfigMap] {
	return collection[corev1.ConfigMap](c, core, namespace, "configmaps")
}

// Secrets are those of a namespace.
func (c *Client) Secrets(namespace string) Collection[corev1.Secret] {
	return collection[corev1.Secret](c, core, namespace, "secrets")
}

// Accounts are the service accounts of a namespace.
func (c *Client) Accounts(namespace string) Collection[corev1.ServiceAccount] {
	return collection[corev1.ServiceAccount](c, core, namespace, "serviceaccounts")
}

// Jobs are those of a namespace.
func (c *Client) Jobs(namespace string) Collection[batchv1.Job] {
	return collection[batchv1.Job](c, batch, namespace, "jobs")
}

// Roles are those of a namespace.
func (c *Client) Roles(namespace string) Collection[rbacv1.Role] {
	return collection[rbacv1.Role](c, rbac, namespace, "roles")
}

// Bindings are the role bindings of a namespace.
func (c *Client) Bindings(namespace string) Collection[rbacv1.RoleBinding] {
	return collection[rbacv1.RoleBinding](c, rbac, namespace, "rolebindings")
}
