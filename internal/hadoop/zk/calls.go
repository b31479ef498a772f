package zk

import (
	"context"
	"errors"
	"fmt"
	"path"
)

const (
	opCreate   = 1
	opDelete   = 2
	opGet      = 4
	opSet      = 5
	opSetACL   = 7
	opChildren = 8
	opSync     = 9
	opPing     = 11
	opCheck    = 13
	opMulti    = 14
	opAuth     = 100
	opSASL     = 102
	opClose    = -11
	opFailed   = -1
)

// The errors that callers tell apart.
var (
	// ErrLost leaves it open whether a write was applied. Reads are repeated instead.
	ErrLost       = errors.New("the connection to ZooKeeper was lost")
	ErrExpired    = errors.New("the session with ZooKeeper is over")
	ErrNoNode     = errors.New("there is no such node")
	ErrExists     = errors.New("the node exists")
	ErrBadVersion = errors.New("the node has changed")
	ErrDenied     = errors.New("ZooKeeper denies access")
)

var errorsByCode = map[int32]error{
	0: nil, -4: ErrLost, -118: ErrLost, -112: ErrExpired, -101: ErrNoNode, -110: ErrExists, -103: ErrBadVersion,
	-102: ErrDenied, -115: ErrDenied, -124: ErrDenied,
	-111: errors.New("the node has children"), -114: fmt.Errorf("%w: it does not accept that ACL", ErrDenied),
}

func errorOf(code int32) error {
	if err, known := errorsByCode[code]; known {
		return err
	}
	return fmt.Errorf("ZooKeeper's error %d", code)
}

// Stat describes a node.
type Stat struct {
	// Modified is in Unix milliseconds.
	Modified int64
	// Version counts changes of the data, and ChildVersion those of the list of children.
	Version, ChildVersion int32
	// Owner is the session of an ephemeral node.
	Owner    int64
	Children int32
}

// repeat makes a call that does no harm if it is applied twice.
func (s *Session) repeat(ctx context.Context, op int32, node string, rest message) (*reply, error) {
	for {
		r, err := s.call(ctx, op, append(message{}.text(node), rest...))
		if err == nil {
			return r, nil
		} else if !errors.Is(err, ErrLost) {
			return nil, fmt.Errorf("%s: %w", node, err)
		}
	}
}

// Get reads a node. With watch, its next change shows in Changes.
func (s *Session) Get(ctx context.Context, node string, watch bool) ([]byte, Stat, error) {
	r, err := s.repeat(ctx, opGet, node, message{}.bool(watch))
	if err != nil {
		return nil, Stat{}, err
	}
	data, stat := r.bytes(), r.stat()
	return data, stat, r.err
}

// Children lists a node, in no order. With watch, the list's next change shows in Changes.
func (s *Session) Children(ctx context.Context, node string, watch bool) (names []string, err error) {
	r, err := s.repeat(ctx, opChildren, node, message{}.bool(watch))
	if err != nil {
		return nil, err
	}
	for n := r.int(); n > 0 && r.err == nil; n-- {
		names = append(names, string(r.bytes()))
	}
	return names, r.err
}

// Sync makes later reads see every write that was complete before it.
func (s *Session) Sync(ctx context.Context) error {
	_, err := s.repeat(ctx, opSync, "/", nil)
	return err
}

// SetACL replaces a node's access list.
func (s *Session) SetACL(ctx context.Context, node string, acl []ACL) error {
	_, err := s.repeat(ctx, opSetACL, node, message{}.acl(acl).int(AnyVersion))
	return err
}

// MakePath creates a node and its ancestors, unless they exist.
func (s *Session) MakePath(ctx context.Context, node string, acl []ACL) error {
	// It looks first, as it may lack the right to create beside a node that exists.
	if _, _, err := s.Get(ctx, node, false); !errors.Is(err, ErrNoNode) {
		if errors.Is(err, ErrDenied) {
			return nil
		}
		return err
	}
	if err := s.MakePath(ctx, path.Dir(node), acl); err != nil {
		return err
	}
	if err := s.Multi(ctx, Create(node, nil, acl, Persistent)); !errors.Is(err, ErrExists) {
		return err
	}
	return nil
}

// Op is one step of a transaction.
type Op struct {
	Node string
	op   int32
	rest message
}

// Mode is how long a node lasts, and whether a number is added to its name.
type Mode int32

// The modes of Create.
const (
	Persistent        Mode = 0
	Ephemeral         Mode = 1
	EphemeralNumbered Mode = 3
)

// AnyVersion matches whatever version a node has.
const AnyVersion = -1

// Create makes a node.
func Create(node string, data []byte, acl []ACL, mode Mode) Op {
	return Op{node, opCreate, message{}.bytes(data).acl(acl).int(int32(mode))}
}

// Set replaces the data of a node that has this version.
func Set(node string, data []byte, version int32) Op {
	return Op{node, opSet, message{}.bytes(data).int(version)}
}

// Delete removes a node that has no children.
func Delete(node string) Op { return Op{node, opDelete, message{}.int(AnyVersion)} }

// Check requires that a node has this version.
func Check(node string, version int32) Op { return Op{node, opCheck, message{}.int(version)} }

// Size is what the steps add to a request, which jute.maxbuffer bounds.
func Size(ops ...Op) (bytes int) {
	for _, o := range ops {
		bytes += 13 + len(o.Node) + len(o.rest)
	}
	return bytes
}

// OpError says which step made a transaction fail.
type OpError struct {
	Node string
	Err  error
}

func (e *OpError) Error() string { return e.Node + ": " + e.Err.Error() }
func (e *OpError) Unwrap() error { return e.Err }

// Multi applies all the steps or none.
func (s *Session) Multi(ctx context.Context, ops ...Op) error {
	body := make(message, 0, Size(ops...)+9)
	for _, o := range ops {
		body = append(body.int(o.op).bool(false).int(-1).text(o.Node), o.rest...)
	}
	r, err := s.call(ctx, opMulti, body.int(-1).bool(true).int(-1))
	if r == nil || err != nil && len(r.rest) == 0 {
		return err
	}
	// After a failure every step has an error, and those before the culprit have 0.
	for _, o := range ops {
		if op, _, _ := r.int(), r.bool(), r.int(); op != opFailed {
			break
		}
		if failure := errorOf(r.int()); failure != nil {
			return &OpError{o.Node, failure}
		}
	}
	return errors.Join(err, r.err)
}
