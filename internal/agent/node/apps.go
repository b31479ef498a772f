package node

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"heddle/internal/agent/account"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnid"
)

// App is what a node knows of an application. It stays after the application has
// finished, for as long as its logs may be asked for. Its maps are replaced and
// never changed.
type App struct {
	ID            yarnid.App       `json:"id"`
	User          string           `json:"user"`
	Account       *account.Account `json:"account,omitempty"`
	ViewACL       string           `json:"viewAcl"`
	ModifyACL     string           `json:"modifyAcl"`
	LogInclude    string           `json:"logInclude,omitempty"`
	LogExclude    string           `json:"logExclude,omitempty"`
	RolledInclude string           `json:"rolledInclude,omitempty"`
	RolledExclude string           `json:"rolledExclude,omitempty"`

	Tokens      []byte            `json:"tokens"`  // its first container's
	Renewed     []byte            `json:"renewed"` // those that the manager has sent since
	ServiceData map[string][]byte `json:"serviceData,omitempty"`
	// Keys holds, by attempt, the key with which the master last started a
	// container. It may go on using that key to stop them, however old it is.
	Keys map[int32]token.Key `json:"keys,omitempty"`

	Finished    int64       `json:"finished,omitempty"` // in Unix milliseconds
	Aggregation Aggregation `json:"aggregation,omitzero"`
}

// Credentials returns the application's tokens, renewed as far as they have been.
func (a App) Credentials() []byte { return merge(a.Tokens, a.Renewed) }

type app struct {
	App                    // guarded by the node's mutex, as are the next two
	starting int           // its containers that are being recorded
	admitted bool          // one has been
	cleared  chan struct{} // made when it finishes, and closed once its logs have been dealt with

	// Each of these is taken before the node's mutex.
	lookup    sync.Mutex // held while its account is looked up
	serving   sync.Mutex // held while the services are told of it
	uploading sync.Mutex // held while its logs are aggregated
	saving    sync.Mutex // held while its file is written or removed
}

func appDir(localDir, user string, id yarnid.App) string {
	return filepath.Join(localDir, "usercache", user, "appcache", id.String())
}

func (n *Node) appFile(id yarnid.App) string { return filepath.Join(n.appsDir(), id.String()) }

// saveApp writes the application as it is when its turn comes, so that no write undoes a later one.
func (n *Node) saveApp(a *app) error {
	a.saving.Lock()
	defer a.saving.Unlock()
	n.mu.Lock()
	now, known := a.App, n.apps[a.ID] == a
	n.mu.Unlock()
	text, err := json.Marshal(now)
	if err != nil || !known {
		return err
	}
	return Replace(n.appFile(now.ID), text)
}

// Replace writes a private file whole, or not at all.
func Replace(path string, content []byte) error {
	if err := os.WriteFile(path+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// admitApp notes what a container's request says of its application, and tells the services.
func (n *Node) admitApp(a *app, r Request) error {
	a.serving.Lock()
	defer a.serving.Unlock()
	before, attempt := n.describe(a), r.ID.Attempt.Seq
	if before.Finished != 0 {
		return errFinished(r.ID)
	}
	fresh := maps.Clone(r.ServiceData)
	maps.DeleteFunc(fresh, func(name string, data []byte) bool {
		old, given := before.ServiceData[name]
		return given && bytes.Equal(old, data)
	})
	if old, known := before.Keys[attempt]; known && len(fresh) == 0 && bytes.Equal(old.Secret, r.Key.Secret) {
		return nil
	}
	if err := n.startServices(before, fresh); err != nil {
		return err
	}
	n.mu.Lock()
	a.Keys = with(a.Keys, attempt, r.Key)
	for name, data := range fresh {
		a.ServiceData = with(a.ServiceData, name, data)
	}
	n.mu.Unlock()
	if err := n.saveApp(a); err != nil {
		n.mu.Lock()
		a.Keys, a.ServiceData = before.Keys, before.ServiceData // so that the next container tries again
		n.mu.Unlock()
		n.Health.SuspectDisks()
		return fmt.Errorf("cannot record the application: %w", err)
	}
	return nil
}

func errFinished(id yarnid.Container) error {
	return fmt.Errorf("Container %s cannot start, because its application has finished", id)
}

// with returns a copy of m that has one more entry.
func with[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	more := make(map[K]V, len(m)+1)
	maps.Copy(more, m)
	more[key] = value
	return more
}

// account returns whom an application's containers run as.
func (n *Node) account(a *app) (*account.Account, error) {
	a.lookup.Lock()
	defer a.lookup.Unlock()
	known := n.describe(a)
	if known.Account != nil || !n.users.Switch {
		return known.Account, nil
	}
	found, err := n.users.Resolve(known.User)
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	a.Account = found
	n.mu.Unlock()
	return found, n.saveApp(a)
}

func (n *Node) describe(a *app) App {
	n.mu.Lock()
	defer n.mu.Unlock()
	return a.App
}

// App describes one application.
func (n *Node) App(id yarnid.App) (App, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if a := n.apps[id]; a != nil {
		return a.App, true
	}
	return App{}, false
}

// Apps describes every application, oldest first.
func (n *Node) Apps() []App {
	n.mu.Lock()
	apps := make([]App, 0, len(n.apps))
	for _, a := range n.apps {
		apps = append(apps, a.App)
	}
	n.mu.Unlock()
	slices.SortFunc(apps, func(a, b App) int { return a.ID.Compare(b.ID) })
	return apps
}

// OpenAppFile opens a file in an application's folder on whichever disk has it,
// with the rights of the application's user.
func (n *Node) OpenAppFile(id yarnid.App, name string) (*os.File, error) {
	if a, known := n.App(id); known && filepath.IsLocal(name) {
		for _, dir := range n.Settings.LocalDirs {
			if file, err := a.Account.Open(filepath.Join(appDir(dir, a.User, id), name)); !errors.Is(err, fs.ErrNotExist) {
				return file, err
			}
		}
	}
	return nil, fmt.Errorf("%s of %s: %w", name, id, fs.ErrNotExist)
}

// Renew takes all the tokens that the manager has fetched, by application. It keeps
// them for applications that come to the node later.
func (n *Node) Renew(tokens map[yarnid.App][]byte) {
	var changed []*app
	n.mu.Lock()
	n.renewed = tokens
	for id, fresh := range tokens {
		if a := n.apps[id]; a != nil && !a.Aggregation.Done && !bytes.Equal(a.Renewed, fresh) {
			a.Renewed, changed = fresh, append(changed, a)
		}
	}
	n.mu.Unlock()
	for _, a := range changed {
		n.warn(n.saveApp(a), "record the new tokens", a.ID)
	}
}

// FinishApp kills an application's containers, and then removes its files.
func (n *Node) FinishApp(id yarnid.App) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if a := n.apps[id]; a != nil && a.Finished == 0 {
		a.Finished = time.Now().UnixMilli()
		n.finishApp(a)
	}
}

// finishApp is called with the mutex held.
func (n *Node) finishApp(a *app) {
	var live []*container
	for _, c := range n.containers {
		switch {
		case c.app != a:
		case c.reported:
			n.forget(c)
		default:
			n.stop(c, End{KilledAfterApp, "Container killed on application-finish event"})
			live = append(live, c)
		}
	}
	a.cleared = make(chan struct{})
	n.background(func() {
		defer close(a.cleared)
		n.warn(n.saveApp(a), "record the end", a.ID)
		for _, c := range live {
			select {
			case <-c.done:
			case <-n.ctx.Done():
				return
			}
		}
		n.clearApp(a)
	})
}

func (n *Node) clearApp(a *app) {
	n.mu.Lock()
	known := a.App
	n.after(n.Settings.DeleteDelay, func() { n.removeAppDirs(known) })
	n.mu.Unlock()
	a.serving.Lock()
	for _, service := range n.Services {
		service.StopApp(n.ctx, known.ID)
	}
	a.serving.Unlock()
	n.cache.DropApp(known.ID.String())
	result := known.Aggregation
	if !result.Done {
		if result = n.aggregate(n.ctx, a); n.ctx.Err() != nil {
			return
		}
	}

	n.mu.Lock()
	a.Aggregation, a.Tokens, a.Renewed, a.ServiceData = result, nil, nil, nil
	n.mu.Unlock()
	n.warn(n.saveApp(a), "record the end", a.ID)

	n.mu.Lock()
	defer n.mu.Unlock()
	if a.Aggregation.Done {
		n.aggregated = append(n.aggregated, a.App)
		n.announce()
	}
	if a.Aggregation.Done && a.Aggregation.Error == "" {
		n.after(n.Settings.DeleteDelay, func() { n.warn(n.Logs.Remove(known.ID), "remove the logs", known.ID) })
	}
	keep := max(n.Settings.Logs.Retain, n.Settings.DeleteDelay)
	n.after(time.Until(time.UnixMilli(a.Finished).Add(keep)), func() { n.expire(a) })
}

func (n *Node) removeAppDirs(a App) {
	for _, dir := range n.Settings.LocalDirs {
		n.warn(account.RemoveAll(appDir(dir, a.User, a.ID)), "remove the folder", a.ID)
	}
}

// expire removes the last traces of an application.
func (n *Node) expire(a *app) {
	a.saving.Lock()
	defer a.saving.Unlock()
	n.warn(errors.Join(n.Logs.Remove(a.ID), os.Remove(n.appFile(a.ID))), "remove the logs", a.ID)
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.apps, a.ID)
}
