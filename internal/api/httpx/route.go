// Package httpx holds what every HTTP route of heddle's daemons shares: a form
// in which routes can be listed, and the guards that stand before them.
package httpx

import (
	"errors"
	"fmt"
	"net/http"
)

// DefaultMaxBody is the most bytes that a route reads, unless it says otherwise.
const DefaultMaxBody = 1 << 20

// A Route is one method on one path.
type Route struct {
	Method string
	// Path is a pattern of [http.ServeMux].
	Path string
	// Handle returns an error only before it has written anything.
	Handle func(http.ResponseWriter, *http.Request) error
	// Probe marks a health probe, which needs no credentials and takes any Host.
	Probe bool
	// MaxBody replaces DefaultMaxBody.
	MaxBody int64
}

func (r Route) String() string { return r.Method + " " + r.Path }

// A Refusal is an error with the HTTP status that reports it.
type Refusal struct {
	Status int
	Err    error
}

func (r *Refusal) Error() string { return r.Err.Error() }
func (r *Refusal) Unwrap() error { return r.Err }

// Refuse returns a [Refusal], formatted as by [fmt.Errorf].
func Refuse(status int, format string, args ...any) error {
	return &Refusal{status, fmt.Errorf(format, args...)}
}

// BadRequest marks err, unless it is nil, as the caller's mistake.
func BadRequest(err error) error {
	if err == nil {
		return nil
	}
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return bodyTooLarge(tooLarge.Limit)
	}
	return &Refusal{http.StatusBadRequest, err}
}

// Status returns the status of a [Refusal], and 500 for any other error.
func Status(err error) int {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Status
	}
	return http.StatusInternalServerError
}

func bodyTooLarge(limit int64) error {
	return Refuse(http.StatusRequestEntityTooLarge, "the body is over this route's limit of %d bytes", limit)
}
