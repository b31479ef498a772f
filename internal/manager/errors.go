package manager

import (
	"errors"
	"fmt"
)

// The kinds of refusal, for errors.Is. An error's own text is written for the
// user and does not repeat its kind.
var (
	ErrNotFound = errors.New("not found")
	ErrDenied   = errors.New("access denied")
	ErrInvalid  = errors.New("invalid request")
	// ErrConflict means that the request is sound but does not suit the present state.
	ErrConflict = errors.New("conflict")
	// ErrStore means that the change could not be stored.
	ErrStore = errors.New("store failure")
	// ErrBusy means that the same request may succeed later.
	ErrBusy = errors.New("overloaded")
	// ErrNotRegistered tells a master to register again, as after a restart.
	ErrNotRegistered = errors.New("ApplicationMaster not registered")
)

// Finer kinds, which Hadoop's clients tell apart.
var (
	ErrAppNotFound       = refuse(ErrNotFound, "no such application")
	ErrAttemptNotFound   = refuse(ErrNotFound, "no such attempt")
	ErrContainerNotFound = refuse(ErrNotFound, "no such container")

	ErrInvalidResource  = refuse(ErrInvalid, "invalid size or count")
	ErrInvalidLabel     = refuse(ErrInvalid, "invalid partition")
	ErrInvalidBlacklist = refuse(ErrInvalid, "invalid blacklist")
	ErrInvalidRelease   = refuse(ErrInvalid, "invalid release")
	// ErrInvalidMasterRequest is a second registration, or a wrong response id.
	ErrInvalidMasterRequest = refuse(ErrInvalid, "invalid request of an ApplicationMaster")
)

type refusal struct{ kind, cause error }

func refuse(kind error, format string, args ...any) error {
	return &refusal{kind, fmt.Errorf(format, args...)}
}

func (r *refusal) Error() string   { return r.cause.Error() }
func (r *refusal) Unwrap() []error { return []error{r.kind, r.cause} }
