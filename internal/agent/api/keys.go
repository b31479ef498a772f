package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"heddle/internal/agent/node"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnpb"
)

// registrationPatience covers the moment in which the manager already counts on
// the node and the agent has yet to read its reply. Refusing a call would cost
// the caller a pause of ten seconds.
const registrationPatience = 3 * time.Second

// Keys holds what the manager has given the agent to check tokens with. It is
// safe for concurrent use.
type Keys struct {
	path string

	mu         sync.Mutex
	rings      rings
	manager    int64         // the identifier in its tokens
	registered chan struct{} // closed while the agent is registered

	starting sync.RWMutex // each call that starts containers holds it for reading
}

type rings struct {
	Container ring `json:"container"`
	Node      ring `json:"node"`
}

// ring holds the newest two keys, the newer last.
type ring []token.Key

func (r ring) find(id int32) (token.Key, bool) {
	i := slices.IndexFunc(r, func(k token.Key) bool { return k.ID == id })
	if i < 0 {
		return token.Key{}, false
	}
	return r[i], true
}

func (r ring) with(message *yarnpb.MasterKeyProto) ring {
	if len(message.GetBytes()) == 0 {
		return r
	}
	key := token.KeyFromProto(message)
	r = append(slices.DeleteFunc(slices.Clone(r), func(k token.Key) bool { return k.ID == key.ID }), key)
	return r[max(0, len(r)-2):]
}

// newest returns the id alone: the manager has no use for the secret.
func (r ring) newest() *yarnpb.MasterKeyProto {
	if len(r) == 0 {
		return nil
	}
	return &yarnpb.MasterKeyProto{KeyId: &r[len(r)-1].ID, Bytes: []byte{}}
}

// LoadKeys returns the keys that were last saved at path, if any were.
func LoadKeys(path string) (*Keys, error) {
	k := &Keys{path: path, registered: make(chan struct{})}
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if json.Unmarshal(text, &k.rings) != nil { // torn by a crash; the manager sends new ones
		k.rings = rings{}
	}
	return k, nil
}

// Add takes up the keys in a reply of the manager's, and reports whether there
// were any to save. Either may be absent.
func (k *Keys) Add(container, nm *yarnpb.MasterKeyProto) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.rings = rings{k.rings.Container.with(container), k.rings.Node.with(nm)}
	return container != nil || nm != nil
}

// Save writes the keys for the next agent. One goroutine calls it at a time.
func (k *Keys) Save() error {
	keys, _ := k.current()
	text, err := json.Marshal(keys)
	if err == nil {
		err = node.Replace(k.path, text)
	}
	if err != nil {
		return fmt.Errorf("saving the manager's keys: %w", err)
	}
	return nil
}

// Newest returns what a heartbeat says of the keys.
func (k *Keys) Newest() (container, nm *yarnpb.MasterKeyProto) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.rings.Container.newest(), k.rings.Node.newest()
}

// Register lets containers start that the given manager has granted.
func (k *Keys) Register(manager int64) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.manager = manager; !isClosed(k.registered) {
		close(k.registered)
	}
}

// Unregister makes new containers wait for the next Register, and waits for those that
// are being started. So the registration lists them all: a new manager would kill any
// other of its predecessor's, and could not tell the master.
func (k *Keys) Unregister() {
	k.mu.Lock()
	if isClosed(k.registered) {
		k.registered = make(chan struct{})
	}
	k.mu.Unlock()
	k.starting.Lock()
	defer k.starting.Unlock()
}

// holdRegistration waits for a registration, which then lasts until release is called.
func (k *Keys) holdRegistration(ctx context.Context) (release func(), err error) {
	for {
		if err := k.awaitRegistration(ctx); err != nil {
			return nil, err
		}
		if k.starting.RLock(); k.Registered() {
			return k.starting.RUnlock, nil
		}
		k.starting.RUnlock()
	}
}

// Registered reports whether the agent is registered with a manager.
func (k *Keys) Registered() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return isClosed(k.registered)
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (k *Keys) current() (rings, int64) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.rings, k.manager
}

func (k *Keys) awaitRegistration(ctx context.Context) error {
	k.mu.Lock()
	registered := k.registered
	k.mu.Unlock()
	select {
	case <-registered:
		return nil
	case <-ctx.Done():
	case <-time.After(registrationPatience):
	}
	return ipc.AgentNotReady.Errorf("Rejecting new containers as NodeManager has not yet connected with ResourceManager")
}
