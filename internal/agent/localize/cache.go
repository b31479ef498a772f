package localize

import (
	"container/list"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"sync"

	"heddle/internal/agent/account"
)

// Config is what a Cache needs.
type Config struct {
	Dirs             []string               // every local folder, to find earlier downloads in
	PickDir          func() (string, error) // a healthy local folder for a new one
	Open             Opener
	TargetBytes      int64 // above this, resources that no container uses are evicted
	MaxResourceBytes int64
	Downloads        int // at most this many at once
	Log              *slog.Logger
}

// Cache holds the node's localized resources. It is safe for concurrent use.
type Cache struct {
	config Config
	slots  chan struct{}
	work   sync.WaitGroup // downloads and removals

	mu      sync.Mutex
	entries map[key]*entry
	idle    list.List // of *entry that nobody holds, the longest unused first
	bytes   int64
}

// key tells apart the resources that cannot share a copy.
type key struct {
	Resource
	User string `json:"user,omitempty"`
	App  string `json:"app,omitempty"`
	UID  uint32 `json:"uid,omitempty"` // who can read the copy; the settings may change that between runs
}

type entry struct {
	key    key
	ready  chan struct{} // closed once folder and size, or err, are set
	cancel context.CancelFunc
	folder string
	size   int64
	err    error

	holders int
	idle    *list.Element
}

func (e *entry) path() string { return filepath.Join(e.folder, path.Base(e.key.Path)) }

func (e *entry) done() bool {
	select {
	case <-e.ready:
		return true
	default:
		return false
	}
}

func keyOf(r Resource, owner Owner) key {
	r.Path = path.Clean(r.Path)
	if r.Visibility == Public {
		return key{Resource: r}
	}
	k := key{Resource: r, User: owner.User}
	if r.Visibility != Private {
		k.App = owner.App
	}
	if owner.Account != nil {
		k.UID = owner.Account.UID
	}
	return k
}

// Lease keeps one resource in the cache until it is released.
type Lease struct {
	cache *Cache
	entry *entry
}

// Acquire starts fetching a resource, unless it is here or on its way already.
func (c *Cache) Acquire(r Resource, owner Owner) Lease {
	k := keyOf(r, owner)
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[k]
	if e != nil && e.done() {
		if _, err := os.Lstat(e.path()); err != nil { // somebody cleaned up behind the agent
			c.drop(e)
			e = nil
		}
	}
	if e == nil {
		e = c.begin(k, owner)
	}
	return c.hold(e)
}

// Restore holds a resource for a container that an earlier agent started.
func (c *Cache) Restore(r Resource, owner Owner) (Lease, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[keyOf(r, owner)]
	if e == nil {
		return Lease{}, false
	}
	return c.hold(e), true
}

func (c *Cache) hold(e *entry) Lease {
	e.holders++
	if e.idle != nil {
		c.idle.Remove(e.idle)
		e.idle = nil
	}
	return Lease{c, e}
}

// Wait returns the resource's place on the node, once it is there.
func (l Lease) Wait(ctx context.Context) (string, error) {
	select {
	case <-l.entry.ready:
		return l.entry.path(), l.entry.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// Done reports whether Wait would return at once, and with what error.
func (l Lease) Done() (bool, error) {
	if !l.entry.done() {
		return false, nil
	}
	return true, l.entry.err
}

// Release ends the lease. A download that nobody waits for any more is abandoned.
func (l Lease) Release() {
	c, e := l.cache, l.entry
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.holders--; e.holders > 0 || c.entries[e.key] != e {
		return
	}
	if !e.done() {
		delete(c.entries, e.key)
		e.cancel()
		return
	}
	e.idle = c.idle.PushBack(e)
	c.evict()
}

func (c *Cache) begin(k key, owner Owner) *entry {
	ctx, cancel := context.WithCancel(context.Background())
	e := &entry{key: k, ready: make(chan struct{}), cancel: cancel}
	c.entries[k] = e
	c.work.Go(func() {
		defer cancel()
		if err := c.download(ctx, e, owner); err != nil {
			e.err = fmt.Errorf("Failed to download resource %s: %w", k.Resource, err)
		}
		c.finish(e)
	})
	return e
}

func (c *Cache) download(ctx context.Context, e *entry, owner Owner) error {
	if !path.IsAbs(e.key.Path) || e.key.Path == "/" {
		return errors.New("its path must be absolute, and name a file or folder")
	}
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	source, err := c.config.Open(ctx, e.key.Resource, owner)
	if err != nil {
		return err
	}
	defer source.Close()
	if e.folder, err = c.newFolder(e.key); err != nil {
		return err
	}
	if e.size, err = fetch(ctx, source, e.key.Resource, e.folder, c.config.MaxResourceBytes); err != nil {
		return err
	}
	if e.key.Visibility == Public {
		err = os.Chmod(e.folder, 0o755)
	} else {
		err = owner.Account.Give(e.folder)
	}
	if err != nil {
		return err
	}
	return writeIndex(e)
}

// newFolder makes a folder that nobody else can enter until the download is whole.
func (c *Cache) newFolder(k key) (string, error) {
	dir, err := c.config.PickDir()
	if err != nil {
		return "", err
	}
	parent := filepath.Join(dir, "filecache")
	if k.Visibility != Public {
		parent = filepath.Join(dir, "usercache", k.User, "filecache")
	}
	if err := account.MakeShared(parent); err != nil {
		return "", err
	}
	folder := filepath.Join(parent, rand.Text()[:12])
	return folder, os.Mkdir(folder, 0o700)
}

func (c *Cache) finish(e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer close(e.ready)
	wanted := c.entries[e.key] == e
	if wanted && e.err == nil {
		c.bytes += e.size
		c.evict()
		return
	}
	if wanted { // failures are not cached
		delete(c.entries, e.key)
	}
	c.remove(e.folder)
}

// DropApp removes the resources that only this application could use. Its
// containers must have released them.
func (c *Cache) DropApp(app string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for k, e := range c.entries {
		if k.App == app && e.idle != nil {
			c.drop(e)
		}
	}
}

// Trim evicts down to the target size. Call it after the last Restore.
func (c *Cache) Trim() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.evict()
}

func (c *Cache) evict() {
	for c.bytes > c.config.TargetBytes && c.idle.Len() > 0 {
		c.drop(c.idle.Front().Value.(*entry))
	}
}

func (c *Cache) drop(e *entry) {
	if e.idle != nil {
		c.idle.Remove(e.idle)
		e.idle = nil
	}
	delete(c.entries, e.key)
	c.bytes -= e.size
	c.remove(e.folder)
}

func (c *Cache) remove(folder string) {
	if folder == "" {
		return
	}
	c.work.Go(func() {
		// The index goes first, so that a half-removed folder is never taken for whole.
		if err := errors.Join(os.RemoveAll(folder+indexSuffix), account.RemoveAll(folder)); err != nil {
			c.config.Log.Warn("cannot remove a cached resource", "error", err)
		}
	})
}

// Bytes returns the size of all that the cache holds.
func (c *Cache) Bytes() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.bytes
}

// Close abandons the downloads under way and waits until they have been cleared up.
func (c *Cache) Close() {
	c.mu.Lock()
	for _, e := range c.entries {
		e.cancel()
	}
	c.mu.Unlock()
	c.work.Wait()
}
