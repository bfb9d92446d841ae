package ui

import (
	"errors"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/status"
)

// notice says why a page, or a part of one, is missing or may be out of date.
type notice struct {
	look
	Title, Text string
}

// notFoundError means that the address names nothing that exists.
type notFoundError string

func (e notFoundError) Error() string { return string(e) }

// noticeOf describes an error of reading. It returns nil for nil.
func noticeOf(err error) *notice {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errLoading):
		return &notice{look: waiting, Title: "Loading.", Text: "The cluster is being read. This fills in by itself."}
	case errors.Is(err, status.ErrNoInstance):
		return &notice{look: absent, Title: "No engine has run here.", Text: err.Error()}
	case isNotFound(err):
		return &notice{look: absent, Title: "Not found.", Text: err.Error()}
	case errors.As(err, new(*kube.DeniedError)), apierrors.IsUnauthorized(err):
		return &notice{look: denied, Title: "Denied with your permissions.", Text: err.Error()}
	case errors.As(err, new(*kube.UnreachableError)):
		return &notice{look: broken, Title: "Disconnected from the cluster.", Text: err.Error()}
	}
	return &notice{look: broken, Title: "This could not be read.", Text: err.Error()}
}

func childrenMissing(why string) *notice {
	return &notice{look: unknown, Title: "Children may be missing.", Text: why}
}

func isNotFound(err error) bool {
	return errors.As(err, new(notFoundError)) || errors.As(err, new(*kube.NotServedError))
}

// codeOf returns the status code of a page whose body has this error.
func codeOf(err error) int {
	switch {
	case err == nil, errors.Is(err, errLoading), errors.Is(err, status.ErrNoInstance):
		return http.StatusOK
	case isNotFound(err):
		return http.StatusNotFound
	}
	return http.StatusBadGateway
}
