package loop

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

// Cluster returns the cluster's totals.
func (l *Loop) Cluster() (*view.Cluster, error) {
	cluster, err := read(l, (*manager.Manager).Cluster)
	if failure := l.ledgerErr(); err == nil && failure != nil {
		cluster.LedgerError = failure.Error()
	}
	return cluster, err
}

// Labels returns the partitions and their nodes.
func (l *Loop) Labels() (*view.Labels, error) { return read(l, (*manager.Manager).Labels) }

// Queues returns every queue, each before its children, root first. The slice
// is shared, like the views in it.
func (l *Loop) Queues() ([]*view.Queue, error) {
	figures, err := read(l, (*manager.Manager).QueueFigures)
	if err != nil {
		return nil, err
	}
	l.queues.Lock()
	defer l.queues.Unlock()
	if l.queues.from != figures {
		l.queues.from, l.queues.views = figures, figures.All()
	}
	return l.queues.views, nil
}

// QueueTotals is Queues without Users and NewUser, for frequent readers such as
// a scrape: it takes much less from scheduling.
func (l *Loop) QueueTotals() ([]*view.Queue, error) {
	figures, err := read(l, (*manager.Manager).QueueTotals)
	if err != nil {
		return nil, err
	}
	return figures.All(), nil
}

// queueViews are the views that were last made, and what they were made from.
type queueViews struct {
	sync.Mutex
	from  *manager.QueueFigures
	views []*view.Queue
}

// Queue returns one queue, by its path or, if that is unique, its name.
func (l *Loop) Queue(name string) (*view.Queue, error) {
	figures, err := read(l, (*manager.Manager).QueueFigures)
	if err != nil {
		return nil, err
	}
	return figures.Find(name)
}

// itemsPerTurn keeps work on every application or node from holding up scheduling.
const itemsPerTurn = 512

func inTurns[T any](l *Loop, items []T, f func(m *manager.Manager, some []T)) error {
	for some := range slices.Chunk(items, itemsPerTurn) {
		if err := l.do(l.requests, func(m *manager.Manager) { f(m, some) }); err != nil {
			return err
		}
	}
	return nil
}

func (l *Loop) forAllApps(f func(*manager.Manager, []yarnid.App)) error {
	ids, err := read(l, (*manager.Manager).AppIDs)
	return cmp.Or(err, inTurns(l, ids, f))
}

func (l *Loop) forAllNodes(f func(*manager.Manager, []string)) error {
	ids, err := read(l, (*manager.Manager).NodeIDs)
	return cmp.Or(err, inTurns(l, ids, f))
}

// Apps returns every application, oldest first, in a slice that is the caller's own.
func (l *Loop) Apps() ([]*view.App, error) {
	ids, err := read(l, (*manager.Manager).AppIDs)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(ids, yarnid.App.Compare)
	apps := make([]*view.App, 0, len(ids))
	if err := inTurns(l, ids, func(m *manager.Manager, some []yarnid.App) { apps = m.AppendApps(apps, some) }); err != nil {
		return nil, err
	}
	return apps, nil
}

// App returns one application.
func (l *Loop) App(id yarnid.App) (*view.App, error) {
	return ask(l, l.requests, func(m *manager.Manager) (*view.App, error) { return m.App(id) })
}

// AppFor returns an application, or its outline if the caller may not view it.
func (l *Loop) AppFor(caller manager.Caller, id yarnid.App) (*view.App, error) {
	app, err := l.App(id)
	if err != nil {
		return nil, err
	}
	access, err := l.Access(caller)
	if err != nil {
		return nil, err
	}
	return access.Show(app), nil
}

// ViewApp returns an application, or refuses a caller who may not view it.
func (l *Loop) ViewApp(caller manager.Caller, id yarnid.App) (*view.App, error) {
	app, err := l.AppFor(caller, id)
	if err == nil && app.Outline {
		return nil, refusal{manager.ErrDenied, fmt.Errorf("user %s may not view %s; its owner, those in its view ACL "+
			"and the administrators of %s may", caller.User, id, app.Queue)}
	}
	return app, err
}

// AppsFor is Apps as AppFor would return each. With viewableOnly it leaves the outlines out.
func (l *Loop) AppsFor(caller manager.Caller, viewableOnly bool) ([]*view.App, error) {
	access, err := l.Access(caller)
	if err != nil {
		return nil, err
	}
	apps, err := l.Apps()
	listed := apps[:0]
	for _, app := range apps {
		if app = access.Show(app); !viewableOnly || !app.Outline {
			listed = append(listed, app)
		}
	}
	return listed, err
}

// Explain says why an application waits.
func (l *Loop) Explain(id yarnid.App) (*view.Explanation, error) {
	return ask(l, l.requests, func(m *manager.Manager) (*view.Explanation, error) { return m.Explain(id) })
}

// Containers returns an application's containers, of all its attempts.
func (l *Loop) Containers(id yarnid.App) (*view.Containers, error) {
	return ask(l, l.requests, func(m *manager.Manager) (*view.Containers, error) { return m.Containers(id) })
}

// Container returns one live container.
func (l *Loop) Container(id yarnid.Container) (view.Container, error) {
	return ask(l, l.requests, func(m *manager.Manager) (view.Container, error) { return m.Container(id) })
}

// Nodes returns every node, active or not, sorted by id, in a slice that is the caller's own.
func (l *Loop) Nodes() ([]*view.Node, error) {
	var ids []string
	stranded, err := read(l, func(m *manager.Manager) map[string]resource.Vector {
		ids = m.NodeIDs()
		return m.Stranded()
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(ids)
	nodes := make([]*view.Node, 0, len(ids))
	if err := inTurns(l, ids, func(m *manager.Manager, some []string) { nodes = m.AppendNodes(nodes, some, stranded) }); err != nil {
		return nil, err
	}
	return nodes, nil
}

// Node returns one node, by "host:port".
func (l *Loop) Node(id string) (*view.Node, error) {
	return ask(l, l.requests, func(m *manager.Manager) (*view.Node, error) { return m.Node(id) })
}

// NodeContainers returns the live containers of a node, oldest first.
func (l *Loop) NodeContainers(id string) ([]view.Container, error) {
	return ask(l, l.requests, func(m *manager.Manager) ([]view.Container, error) { return m.NodeContainers(id) })
}

// Trace returns the latest work of this term, for the simulator.
func (l *Loop) Trace() (*view.Trace, error) {
	arrange, err := read(l, (*manager.Manager).Trace)
	if err != nil {
		return nil, err
	}
	return arrange(), nil
}

// Access returns what a caller may do. Reads that take no caller check nothing.
func (l *Loop) Access(caller manager.Caller) (manager.Access, error) {
	lookupErr := l.findGroups(&caller)
	return ask(l, l.requests, func(m *manager.Manager) (manager.Access, error) {
		if lookupErr != nil && m.NeedsGroups() {
			return manager.Access{}, lookupErr
		}
		return m.Access(caller), nil
	})
}

// CheckAdmin refuses, and audits, an action by anybody but an administrator. It
// is for the APIs' own actions; the Loop's methods check for themselves.
func (l *Loop) CheckAdmin(caller manager.Caller, action string) error {
	access, err := l.Access(caller)
	if err != nil {
		return err
	}
	if err = access.CheckAdmin(action); err != nil {
		l.audit(caller, action, "cluster", err)
	}
	return err
}

// SetAdminACL replaces yarn.admin.acl.
func (l *Loop) SetAdminACL(caller manager.Caller, acl string) error {
	return l.change(caller, "refresh", "admin ACL", func(m *manager.Manager, c manager.Caller, reply manager.Reply) {
		reply(m.SetAdminACL(c, acl))
	})
}
