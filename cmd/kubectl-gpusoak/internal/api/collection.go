package api

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

// pageSize is kubectl's.
const pageSize = "500"

// Object is a kind that the plugin uses.
type Object interface {
	corev1.Node | corev1.Pod | corev1.Event | corev1.ConfigMap | corev1.Secret | corev1.ServiceAccount |
		batchv1.Job | rbacv1.Role | rbacv1.RoleBinding | resourcev1.ResourceSlice
}

// Collection is the objects of one kind.
type Collection[T Object] struct {
	client *Client
	path   string
}

// Filter picks objects by selectors. The zero value picks all.
type Filter struct{ Labels, Fields string }

// Get gives nil for an object that is not there.
func (c Collection[T]) Get(ctx context.Context, name string) (*T, error) {
	body, err := c.client.do(ctx, func() *rest.Request { return c.client.rest.Get().AbsPath(c.path).Name(name) })
	if err != nil {
		return nil, ignoreNotFound(err)
	}
	found := new(T)
	return found, json.Unmarshal(body, found)
}

// All lists the objects, holding one page in memory at a time. It stops after an error.
func (c Collection[T]) All(ctx context.Context, filter Filter) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		for next := ""; ; {
			var page struct {
				Metadata metav1.ListMeta
				Items    []*T
			}
			body, err := c.client.do(ctx, func() *rest.Request {
				return c.client.rest.Get().
					AbsPath(c.path).
					Param("labelSelector", filter.Labels).
					Param("fieldSelector", filter.Fields).
					Param("limit", pageSize).
					Param("continue", next)
			})
			if err == nil {
				err = json.Unmarshal(body, &page)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			next = page.Metadata.Continue
			if next == "" {
				return
			}
		}
	}
}

// Create fails if the name is taken.
func (c Collection[T]) Create(ctx context.Context, item *T) error {
	body, err := json.Marshal(item)
	if err == nil {
		_, err = c.client.do(ctx, func() *rest.Request {
			return c.client.rest.Post().AbsPath(c.path).SetHeader("Content-Type", "application/json").Body(body)
		})
	}
	return err
}

// Ensure creates an object unless one has its name.
func (c Collection[T]) Ensure(ctx context.Context, item *T) error {
	if err := c.Create(ctx, item); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}

// Change is the edits that the plugin makes to objects.
type Change struct {
	Annotations map[string]string
	Suspend     *bool // of a Job; nil leaves it
}

// Patch does nothing to an object that is not there.
func (c Collection[T]) Patch(ctx context.Context, name string, change Change) error {
	var patch struct {
		Metadata struct {
			Annotations map[string]string `json:"annotations"`
		} `json:"metadata,omitzero"`
		Spec struct {
			Suspend *bool `json:"suspend"`
		} `json:"spec,omitzero"`
	}
	patch.Metadata.Annotations = change.Annotations
	patch.Spec.Suspend = change.Suspend
	body, err := json.Marshal(patch)
	if err == nil {
		_, err = c.client.do(ctx, func() *rest.Request {
			return c.client.rest.Patch(types.MergePatchType).AbsPath(c.path).Name(name).Body(body)
		})
	}
	return ignoreNotFound(err)
}

// Delete removes an object, if it is there, and in time what it owns.
func (c Collection[T]) Delete(ctx context.Context, name string) error {
	return c.delete(ctx, name, "propagationPolicy", string(metav1.DeletePropagationBackground))
}

// Force removes a pod without waiting for its node to confirm that it has stopped.
func (c Collection[T]) Force(ctx context.Context, name string) error {
	return c.delete(ctx, name, "gracePeriodSeconds", "0")
}

func (c Collection[T]) delete(ctx context.Context, name, option, value string) error {
	_, err := c.client.do(ctx,
		func() *rest.Request { return c.client.rest.Delete().AbsPath(c.path).Name(name).Param(option, value) })
	if ignoreNotFound(err) != nil {
		return fmt.Errorf("delete %s: %w", name, err)
	}
	return nil
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
