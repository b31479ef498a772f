package ipc

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Limits bound what clients can make one server hold. A zero field takes its default.
type Limits struct {
	Frame       int // bytes in one request
	Connections int // open at once
	Calls       int // in progress at once, of which one user may have a quarter
}

// The defaults of Limits.
const (
	DefaultFrameLimit      = 16 << 20
	DefaultConnectionLimit = 30_000
	DefaultCallLimit       = 4096
)

const (
	// A frame above largeFrame waits its turn for memory, and its messages are
	// counted before they are decoded, since each costs far more than its bytes.
	largeFrame  = 64 << 10
	maxMessages = 500_000
	maxDepth    = 64

	// A connection with this many calls in progress is not read until one ends.
	callsPerConnection = 128
	// A user's further calls wait their turn. That bounds the answers, which can
	// be large, that one user has in memory, and their share of the manager's loop.
	turnsPerUser = 32

	handshakeTimeout = 20 * time.Second
	transferTimeout  = time.Minute      // for a large request to arrive, or an answer to leave
	idleTimeout      = 15 * time.Minute // clients reconnect when they need to
)

func (l Limits) withDefaults() Limits {
	return Limits{
		Frame:       cmp.Or(l.Frame, DefaultFrameLimit),
		Connections: cmp.Or(l.Connections, DefaultConnectionLimit),
		Calls:       cmp.Or(l.Calls, DefaultCallLimit),
	}
}

// callQuota counts the calls in progress, in all and for each user.
type callQuota struct {
	limit  int
	mu     sync.Mutex
	total  int
	byUser map[string]*userCalls
}

type userCalls struct {
	count int
	turns chan struct{} // one element for each call that is being answered
}

func (q *callQuota) take(user string) (turns chan struct{}, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	calls := q.byUser[user]
	switch {
	case calls != nil && calls.count >= q.limit/4:
		return nil, Retriable.Errorf("the server is busy: %s has %d calls in progress, which is one user's limit", user, calls.count)
	case q.total >= q.limit:
		return nil, Retriable.Errorf("the server is busy: %d calls are in progress, which is its limit", q.total)
	case calls == nil:
		calls = &userCalls{turns: make(chan struct{}, turnsPerUser)}
		q.byUser[user] = calls
	}
	q.total++
	calls.count++
	return calls.turns, nil
}

func (q *callQuota) release(user string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.total--
	if q.byUser[user].count--; q.byUser[user].count == 0 {
		delete(q.byUser, user)
	}
}

// checkComplexity refuses a request that would decode into too many messages.
func checkComplexity(request []byte, message protoreflect.MessageDescriptor) error {
	if countMessages(request, message, maxDepth) > maxMessages {
		return fmt.Errorf("it has more than %d parts, which is the limit", maxMessages)
	}
	return nil
}

// countMessages stops at anything malformed or too deep, which decoding refuses.
func countMessages(b []byte, message protoreflect.MessageDescriptor, depth int) int {
	count := 1
	for len(b) > 0 && depth > 0 && count <= maxMessages {
		number, kind, tagSize := protowire.ConsumeTag(b)
		if tagSize < 0 {
			break
		}
		size := protowire.ConsumeFieldValue(number, kind, b[tagSize:])
		if size < 0 {
			break
		}
		if field := message.Fields().ByNumber(number); field != nil && field.Message() != nil && kind == protowire.BytesType {
			inner, _ := protowire.ConsumeBytes(b[tagSize:])
			count += countMessages(inner, field.Message(), depth-1)
		}
		b = b[tagSize+size:]
	}
	return count
}
