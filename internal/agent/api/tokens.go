package api

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/internal/agent/node"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
)

// holder is the attempt that a connection's node token was issued to.
type holder struct {
	attempt yarnid.Attempt
	key     token.Key
}

func holderOf(c *ipc.Conn) holder { return c.State.(holder) }

// nodeToken finds the password of a node token.
func (d *Server) nodeToken(identifier []byte) (ipc.TokenHolder, error) {
	var id yarnpb.NMTokenIdentifierProto
	if err := proto.Unmarshal(identifier, &id); err != nil {
		return ipc.TokenHolder{}, errors.New("this is not an NMToken")
	}
	attempt := id.GetAppAttemptId().Attempt()
	if issuedFor := id.GetNodeId().Node(); issuedFor != d.Node.ID() {
		return ipc.TokenHolder{}, fmt.Errorf("Given NMToken for application : %s is not valid for current node manager.expected : %s found : %s", attempt, d.Node.ID(), issuedFor)
	}
	key, known := d.nodeKey(attempt, id.GetKeyId())
	if !known {
		if err := d.Keys.awaitRegistration(context.Background()); err != nil {
			return ipc.TokenHolder{}, err
		}
		if key, known = d.nodeKey(attempt, id.GetKeyId()); !known {
			return ipc.TokenHolder{}, fmt.Errorf("Given NMToken for application : %s seems to have been generated illegally.", attempt)
		}
	}
	return ipc.TokenHolder{Password: key.Password(identifier), User: attempt.String(), State: holder{attempt, key}}, nil
}

func (d *Server) nodeKey(attempt yarnid.Attempt, id int32) (token.Key, bool) {
	keys, _ := d.Keys.current()
	if key, found := keys.Node.find(id); found {
		return key, true
	}
	app, _ := d.Node.App(attempt.App)
	key, found := app.Keys[attempt.Seq]
	return key, found && key.ID == id
}

// containerToken returns what a token says, if the manager signed it for this node.
func (d *Server) containerToken(message *yarnpb.TokenProto) (*yarnpb.ContainerTokenIdentifierProto, error) {
	var id yarnpb.ContainerTokenIdentifierProto
	if message == nil || proto.Unmarshal(message.GetIdentifier(), &id) != nil {
		return nil, ipc.InvalidToken.Errorf("Invalid ContainerToken")
	}
	container := id.GetContainerId().Container()
	keys, _ := d.Keys.current()
	if key, found := keys.Container.find(id.GetMasterKeyId()); !found || !key.Signed(token.FromProto(message)) {
		return nil, ipc.InvalidToken.Errorf("Given Container %s seems to have an illegally generated token.", container)
	}
	if id.GetNmHostAddr() != d.Node.ID() {
		return nil, ipc.InvalidToken.Errorf("Given Container %s identifier is not valid for current Node manager. Expected : %s Found : %s", container, d.Node.ID(), id.GetNmHostAddr())
	}
	return &id, nil
}

// grant checks that a signed token may be used now, and by this caller.
func (d *Server) grant(caller holder, id *yarnpb.ContainerTokenIdentifierProto) (node.Grant, error) {
	container, now := id.GetContainerId().Container(), time.Now().UnixMilli()
	_, manager := d.Keys.current()
	switch {
	case caller.attempt.App != container.Attempt.App:
		return node.Grant{}, fmt.Errorf("Unauthorized request to start container. NMToken for application attempt : %s was used for starting container with container token issued for application attempt : %s", caller.attempt, container.Attempt)
	case id.GetExpiryTimeStamp() < now:
		return node.Grant{}, fmt.Errorf("Unauthorized request to start container. This token is expired. current time is %d found %d. Note: System times on machines may be out of sync. Check system time and time zones.", now, id.GetExpiryTimeStamp())
	case id.GetRmIdentifier() != manager:
		return node.Grant{}, ipc.InvalidContainer.Errorf("Container %s rejected as it is allocated by a previous RM", container)
	case id.GetExecutionType() == yarnpb.ExecutionTypeProto_OPPORTUNISTIC:
		return node.Grant{}, fmt.Errorf("Container %s is opportunistic, and heddle's agent runs only guaranteed containers", container)
	}
	return newGrant(d.Node, id)
}

func newGrant(n *node.Node, id *yarnpb.ContainerTokenIdentifierProto) (node.Grant, error) {
	size, err := id.GetResource().Vector(n.Types())
	if err != nil {
		return node.Grant{}, fmt.Errorf("on node %s: %w", n.ID(), err)
	}
	return node.Grant{
		ID: id.GetContainerId().Container(), User: id.GetAppSubmitter(), Size: n.Types().Map(size), Version: id.GetVersion(),
		Priority: id.GetPriority().GetPriority(), Created: id.GetCreationTime(), Partition: id.GetNodeLabelExpression(),
		RequestID: id.GetAllocationRequestId(), Tags: id.GetAllocationTags(), Master: id.GetContainerType() == yarnpb.ContainerTypeProto_APPLICATION_MASTER,
	}, nil
}

// owns refuses an attempt any container of another application.
func (h holder) owns(id yarnid.Container, action string) error {
	if h.attempt.App != id.Attempt.App {
		return fmt.Errorf("%s attempted to %s non-application container : %s", h.attempt, action, id)
	}
	return nil
}
