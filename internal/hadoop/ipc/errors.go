package ipc

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
)

// Class names a Java exception. Hadoop's clients decide by the class whether to
// retry, fail over or give up. Test for one with errors.Is(err, ipc.Standby).
type Class string

const yarnExceptions = "org.apache.hadoop.yarn.exceptions."

// The classes that YARN's clients tell apart.
const (
	// YarnException is final: no client retries it. A handler's error that is
	// not an *Error is sent as this.
	YarnException Class = yarnExceptions + "YarnException"

	ApplicationNotFound Class = yarnExceptions + "ApplicationNotFoundException"
	AttemptNotFound     Class = yarnExceptions + "ApplicationAttemptNotFoundException"
	ContainerNotFound   Class = yarnExceptions + "ContainerNotFoundException"
	MasterNotRegistered Class = yarnExceptions + "ApplicationMasterNotRegisteredException"
	InvalidMasterCall   Class = yarnExceptions + "InvalidApplicationMasterRequestException"
	InvalidAsk          Class = yarnExceptions + "InvalidResourceRequestException"
	InvalidLabel        Class = yarnExceptions + "InvalidLabelResourceRequestException"
	InvalidBlacklist    Class = yarnExceptions + "InvalidResourceBlacklistRequestException"
	InvalidRelease      Class = yarnExceptions + "InvalidContainerReleaseException"
	InvalidContainer    Class = yarnExceptions + "InvalidContainerException"
	InvalidAuxService   Class = yarnExceptions + "InvalidAuxServiceException"
	AgentNotReady       Class = yarnExceptions + "NMNotYetReadyException"

	Standby   Class = "org.apache.hadoop.ipc.StandbyException"   // try another manager
	Retriable Class = "org.apache.hadoop.ipc.RetriableException" // try this one again
	// Observer is the Standby of a NameNode that serves only reads.
	Observer Class = "org.apache.hadoop.ipc.ObserverRetryOnActiveException"

	AccessControl Class = "org.apache.hadoop.security.AccessControlException"
	Authorization Class = "org.apache.hadoop.security.authorize.AuthorizationException"
	InvalidToken  Class = "org.apache.hadoop.security.token.SecretManager$InvalidToken"
	SASLFailure   Class = "javax.security.sasl.SaslException"

	protocolViolation Class = "org.apache.hadoop.ipc.RpcServerException"
	versionMismatch   Class = "org.apache.hadoop.ipc.RPC$VersionMismatch"
)

// Error returns the class's name without its package.
func (c Class) Error() string { return string(c[strings.LastIndexAny(string(c), ".$")+1:]) }

// Errorf returns an *Error of this class.
func (c Class) Errorf(format string, args ...any) error {
	return &Error{Class: c, Message: fmt.Sprintf(format, args...)}
}

// Error is an exception that crosses the wire.
type Error struct {
	Class   Class
	Message string
}

// Error returns the message, without the stack trace that Hadoop appends.
func (e *Error) Error() string {
	message, _, _ := strings.Cut(e.Message, "\n\tat ")
	if message == "" {
		return e.Class.Error()
	}
	return message
}

// Unwrap returns the class, for errors.Is.
func (e *Error) Unwrap() error { return e.Class }

// asException gives err the class it has, or else fallback.
func asException(err error, fallback Class) *Error {
	errors.As(err, &fallback)
	return &Error{Class: fallback, Message: err.Error()}
}

// Transient reports whether the same call could succeed later: the server was
// out of reach, busy, not ready, or on standby.
func Transient(err error) bool {
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, Standby) || errors.Is(err, Observer) || errors.Is(err, Retriable) || errors.Is(err, AgentNotReady)
}
