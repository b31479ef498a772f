// Package manager is the manager's state machine.
package manager

import (
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

// DefaultRack holds the nodes that no topology places.
const DefaultRack = "/default-rack"

// Access is what one caller may do. It is immutable, and safe on any goroutine.
type Access struct{}

// Admin reports whether yarn.admin.acl admits the caller.
func (Access) Admin() bool { return false }

// CheckAdmin refuses an action by anybody but an administrator.
func (Access) CheckAdmin(action string) error { return errTodo }

// MayView reports whether the caller may see an application's details and logs.
func (Access) MayView(*view.App) bool { return false }

// MayModify reports whether the caller may kill, move or otherwise change an application.
func (Access) MayModify(*view.App) bool { return false }

// MaySubmit reports whether the caller may submit to a queue, given by its path.
func (Access) MaySubmit(queue string) bool { return false }

// MayAdminister reports whether the caller administers a queue, given by its path.
func (Access) MayAdminister(queue string) bool { return false }

var errTodo = refuse(ErrBusy, "not built yet")

type Manager struct{}

func (*Manager) ClusterID() int64                                     { return 0 }
func (*Manager) Advance(time.Time)                                    {}
func (*Manager) Schedule()                                            {}
func (*Manager) Committed(error)                                      {}
func (*Manager) NextWake() time.Time                                  { return time.Now().Add(time.Hour) }
func (*Manager) TakeEffects() Effects                                 { return Effects{} }
func (*Manager) NewApplication() (a yarnid.App, v resource.Vector)    { return }
func (*Manager) Submit(Caller, Submission, Reply)                     {}
func (*Manager) Kill(Caller, yarnid.App, string, Reply)               {}
func (*Manager) Move(Caller, yarnid.App, string, Reply)               {}
func (*Manager) SetPriority(Caller, yarnid.App, int32, Reply)         {}
func (*Manager) SetDeadline(Caller, yarnid.App, time.Time, Reply)     {}
func (*Manager) FailAttempt(Caller, yarnid.Attempt, Reply)            {}
func (*Manager) Signal(Caller, Signal) error                          { return errTodo }
func (*Manager) MasterLaunched(yarnid.Attempt, error)                 {}
func (*Manager) MasterLaunchDelayed(yarnid.Attempt, error)            {}
func (*Manager) AttemptSecret(yarnid.Attempt) ([]byte, error)         { return nil, errTodo }
func (*Manager) RegisterMaster(Registration) (*Registered, error)     { return nil, errTodo }
func (*Manager) Allocate(*Allocate) (*Allocation, error)              { return nil, errTodo }
func (*Manager) FinishMaster(Finish, Reply)                           {}
func (*Manager) RegisterNode(*NodeRegistration) (o NodeOrders)        { return }
func (*Manager) Heartbeat(*Heartbeat) (o NodeOrders)                  { return }
func (*Manager) UnregisterNode(string)                                {}
func (*Manager) SetHosts(Caller, HostList, Decommission) error        { return errTodo }
func (*Manager) ResizeNodes(Caller, map[string]resource.Vector) error { return errTodo }
func (*Manager) AddPartitions(Caller, []Partition, Reply)             {}
func (*Manager) RemovePartitions(Caller, []string, Reply)             {}
func (*Manager) AssignNodes(Caller, map[string]string, bool, Reply)   {}
func (*Manager) Cluster() *view.Cluster                               { return nil }
func (*Manager) Labels() *view.Labels                                 { return nil }
func (*Manager) Queues() []*view.Queue                                { return nil }
func (*Manager) Queue(string) (*view.Queue, error)                    { return nil, errTodo }
func (*Manager) AppIDs() []yarnid.App                                 { return nil }
func (*Manager) AppendApps([]*view.App, []yarnid.App) []*view.App     { return nil }
func (*Manager) App(yarnid.App) (*view.App, error)                    { return nil, errTodo }
func (*Manager) Explain(yarnid.App) (*view.Explanation, error)        { return nil, errTodo }
func (*Manager) Containers(yarnid.App) (*view.Containers, error)      { return nil, errTodo }
func (*Manager) Container(yarnid.Container) (view.Container, error)   { return view.Container{}, errTodo }
func (*Manager) Nodes() []*view.Node                                  { return nil }
func (*Manager) Node(string) (*view.Node, error)                      { return nil, errTodo }
func (*Manager) NodeContainers(string) ([]view.Container, error)      { return nil, errTodo }
func (*Manager) Access(Caller) Access                                 { return Access{} }
func (*Manager) SetAdminACL(Caller, string) error                     { return errTodo }
