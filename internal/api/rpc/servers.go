// Package rpc serves Hadoop's client, master, resource-tracker, admin and HA
// protocols. It translates between their messages and the loop's calls, and
// signs the tokens in its answers. The rules are the manager's.
package rpc

import (
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/wire"
	"heddle/internal/manager"
	"heddle/internal/manager/loop"
	"heddle/internal/manager/masters"
	"heddle/internal/manager/tokens"
	"heddle/internal/resource"
)

// Config is what the APIs need.
type Config struct {
	Types  resource.Types
	Guard  ipc.Guard
	Limits ipc.Limits
	// Kerberos says that callers have proved who they are.
	Kerberos bool
	// ListViewableOnly leaves out of listings the applications that the caller may not view.
	ListViewableOnly bool
	// WebURL is this manager's, such as http://host:8088. Agents share its scheme.
	WebURL string
	Groups func(user string) []string
	Reload Reload
	// StepDown ends this manager's term. It is nil without high availability.
	StepDown func()
	// Promote makes a standby the leader, if the caller is an administrator.
	Promote func(ipc.Caller) error
	// ManualFailover says that there is no election to override.
	ManualFailover bool
	// Observe, if set, is told of every call.
	Observe    func(method *ipc.Method, took time.Duration, err error)
	Log, Audit *slog.Logger
}

// Reload holds what `yarn rmadmin -refresh...` does besides queues and nodes.
// AdminACL is required; a call whose function is nil is refused by name.
type Reload struct {
	ProxyUsers, Groups, ServiceACLs func() error
	// AdminACL reads yarn.admin.acl afresh.
	AdminACL func() (string, error)
}

// Servers are the four RPC servers. They outlast terms of leadership, and answer
// as a standby between them. Their owner serves and closes them.
type Servers struct {
	Client, Scheduler, Tracker, Admin *ipc.Server

	config Config
	term   atomic.Pointer[term]
}

// term is what the APIs serve while this manager leads.
type term struct {
	*Config
	loop    *loop.Loop
	tokens  *tokens.Issuer
	masters *masters.Masters
	nodes   nodeSessions
}

// New returns APIs that stand by.
func New(config Config) *Servers {
	d := &Servers{config: config}
	server := func(tokenOnly bool, holders func([]byte) (ipc.TokenHolder, error)) *ipc.Server {
		return ipc.NewServer(ipc.ServerConfig{
			Guard: config.Guard, Limits: config.Limits, Observe: config.Observe, Log: config.Log,
			Tokens: holders, TokenOnly: tokenOnly,
		})
	}
	d.Client, d.Scheduler = server(false, d.DelegationHolder), server(true, d.masterHolder)
	d.Tracker, d.Admin = server(false, nil), server(false, nil)
	d.addClientProtocol()
	d.addAbsentFeatures()
	d.addMasterProtocol()
	d.addTrackerProtocol()
	d.addAdminProtocol()
	if config.StepDown != nil {
		d.addHAProtocol()
	}
	return d
}

// Lead makes the APIs serve a term.
func (d *Servers) Lead(l *loop.Loop, issuer *tokens.Issuer, launcher *masters.Masters) {
	d.term.Store(&term{Config: &d.config, loop: l, tokens: issuer, masters: launcher})
}

// StandBy ends the term. Those who were connected must log in again, and so
// learn that they should try another manager.
func (d *Servers) StandBy() {
	d.term.Store(nil)
	d.Client.CloseConnections()
	d.Scheduler.CloseConnections()
	d.Tracker.CloseConnections()
}

func (d *Servers) leading() (*term, error) {
	if t := d.term.Load(); t != nil {
		return t, nil
	}
	return nil, exception(loop.ErrStopped)
}

// inTerm makes a handler of a method of term.
func inTerm[Req, Resp proto.Message](d *Servers, method func(*term, *ipc.Conn, Req) (Resp, error)) func(*ipc.Conn, Req) (Resp, error) {
	return func(c *ipc.Conn, request Req) (response Resp, err error) {
		t, err := d.leading()
		if err != nil {
			return response, err
		}
		response, err = method(t, c, request)
		return response, exception(err)
	}
}

// inPlace is inTerm for a method that reads and writes its own messages.
func (d *Servers) inPlace(method func(*term, *ipc.Conn, []byte, *wire.Writer) error) ipc.InPlaceHandler {
	return func(c *ipc.Conn, request []byte, answer *wire.Writer) error {
		t, err := d.leading()
		if err != nil {
			return err
		}
		if err = method(t, c, request, answer); errors.Is(err, ipc.ErrLater) {
			return err
		}
		return exception(err)
	}
}

func caller(c *ipc.Conn) manager.Caller {
	return manager.Caller{User: c.User, RealUser: c.RealUser, Address: c.Address.String()}
}

// audit records an action that does not pass through the loop, which records its own.
func (t *term) audit(c ipc.Caller, action, target string, err error) {
	fields := []any{"user", c.User, "from", fmt.Sprint(c.Address), "action", action, "target", target}
	if c.RealUser != "" {
		fields = append(fields, "via", c.RealUser)
	}
	if err != nil {
		t.Audit.Warn("audit", append(fields, "result", "refused", "reason", fmt.Sprintf("%.4096s", err))...)
		return
	}
	t.Audit.Info("audit", append(fields, "result", "done")...)
}

// reused empties a list for the next request. It lets go of the last one's text, and of an unusual size.
func reused[T any](list []T) []T {
	if cap(list) > 1024 {
		return nil
	}
	clear(list)
	return list[:0]
}

// each converts every element of a list.
func each[From, To any](list []From, convert func(From) To) []To {
	if len(list) == 0 {
		return nil
	}
	converted := make([]To, len(list))
	for i, element := range list {
		converted[i] = convert(element)
	}
	return converted
}
