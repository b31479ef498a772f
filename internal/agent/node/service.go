package node

import (
	"context"
	"errors"
	"fmt"
	"os"

	"heddle/internal/agent/account"
	"heddle/internal/hadoop/yarnid"
)

// Service is an auxiliary service: one that serves an application's data after
// the containers that made it have gone.
//
// The node holds no lock that a heartbeat needs while it calls one. A call's
// context ends when the node lets go of its containers.
type Service interface {
	// Metadata tells masters and containers how to reach the service. It does not block.
	Metadata() []byte
	// Health says why the service cannot do its work, if it cannot. It does not block.
	Health() error

	// StartApp passes on what an application's container has for the service. It is
	// called again if that changes, and after a restart of the agent. An error refuses the container.
	StartApp(ctx context.Context, app yarnid.App, user string, data []byte) error
	// StopApp is called for every application, whether or not it had data for the service.
	StopApp(ctx context.Context, app yarnid.App)

	// StartContainer comes before a container is localized or taken up, and StopContainer after it has ended.
	StartContainer(ctx context.Context, container Grant)
	StopContainer(ctx context.Context, container Grant)
}

// startServices passes an application's data to the services that it is for.
func (n *Node) startServices(a App, data map[string][]byte) error {
	for name, value := range data {
		if service := n.Services[name]; service != nil {
			if err := service.StartApp(n.ctx, a.ID, a.User, value); err != nil {
				return fmt.Errorf("the data for the service %s: %w", name, err)
			}
		}
	}
	return nil
}

// tellServices passes a container's start or end to every service.
func (n *Node) tellServices(event func(Service, context.Context, Grant), c *container) {
	grant := *n.snapshot(c).Grant
	for _, service := range n.Services {
		event(service, n.ctx, grant)
	}
}

// makeAppDir lets the services' group into an application's folder, and has all
// that is made in it inherit that group, as Hadoop's container-executor does.
func (n *Node) makeAppDir(path string, owner *account.Account) error {
	if err := owner.MakeHome(path); err != nil || n.ServiceAccount == nil {
		return err
	}
	return errors.Join(os.Lchown(path, -1, int(n.ServiceAccount.GID)), os.Chmod(path, 0o750|os.ModeSetgid))
}
