package rpc

import (
	"errors"
	"strings"

	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager"
	"heddle/internal/manager/tokens"
	"heddle/internal/manager/view"
)

func (d *Servers) addMasterProtocol() {
	s, p := d.Scheduler, yarnpb.MasterProtocol
	ipc.HandleHeartbeat(s, p, "registerApplicationMaster", inTerm(d, (*term).registerMaster))
	ipc.HandleInPlace[*yarnpb.AllocateRequestProto, *yarnpb.AllocateResponseProto](s, p, "allocate", d.inPlace((*term).allocate))
	ipc.HandleHeartbeat(s, p, "finishApplicationMaster", inTerm(d, (*term).finishMaster))
}

// masterHolder accepts the token of an attempt that is not over.
func (d *Servers) masterHolder(identifier []byte) (ipc.TokenHolder, error) {
	t, err := d.leading()
	if err != nil {
		return ipc.TokenHolder{}, err
	}
	master, password, err := t.tokens.IdentifyMaster(identifier)
	if err != nil {
		return ipc.TokenHolder{}, err
	}
	_, err = t.loop.AttemptSecret(master.Attempt)
	if errors.Is(err, manager.ErrNotFound) {
		return ipc.TokenHolder{}, ipc.InvalidToken.Errorf("%s is over, or was never this cluster's", master.Attempt)
	}
	return ipc.TokenHolder{Password: password, User: master.Attempt.String(), State: master}, exception(err)
}

// master returns who logged in. Requests do not name their attempt.
func master(c *ipc.Conn) tokens.Master {
	m, _ := c.State.(tokens.Master)
	return m
}

var errConstraints = unsupported("placement constraints", "use resource requests, with a partition or host names")

func (t *term) registerMaster(c *ipc.Conn, r *yarnpb.RegisterApplicationMasterRequestProto) (*yarnpb.RegisterApplicationMasterResponseProto, error) {
	if len(r.PlacementConstraints) > 0 {
		return nil, errConstraints
	}
	attempt := master(c).Attempt
	registered, err := t.loop.RegisterMaster(manager.Registration{
		Attempt: attempt, Host: r.GetHost(), RPCPort: r.GetRpcPort(), TrackingURL: r.GetTrackingUrl(), NodeKey: t.tokens.NodeKeys().Current.ID,
	})
	if err != nil {
		return nil, err
	}
	response := &yarnpb.RegisterApplicationMasterResponseProto{
		MaximumCapability: t.resource(registered.MaxAllocation), Queue: &registered.Queue, ResourceTypes: yarnpb.NewResourceTypes(t.Types),
		SchedulerResourceTypes:         []yarnpb.SchedulerResourceTypes{yarnpb.SchedulerResourceTypes_MEMORY},
		ContainersFromPreviousAttempts: t.granted(registered.Kept),
		NmTokensFromPreviousAttempts:   t.nodeTokens(attempt, registered.User, registered.NodeTokens),
		Application_ACLs: []*yarnpb.ApplicationACLMapProto{
			{AccessType: yarnpb.ApplicationAccessTypeProto_APPACCESS_VIEW_APP.Enum(), Acl: &registered.ViewACL},
			{AccessType: yarnpb.ApplicationAccessTypeProto_APPACCESS_MODIFY_APP.Enum(), Acl: &registered.ModifyACL},
		},
	}
	if registered.Dominant {
		response.SchedulerResourceTypes = append(response.SchedulerResourceTypes, yarnpb.SchedulerResourceTypes_CPU)
	}
	if t.Kerberos {
		response.ClientToAmTokenMasterKey = registered.Secret
	}
	return response, nil
}

func (t *term) granted(grants []manager.Grant) []*yarnpb.ContainerProto {
	containers := make([]*yarnpb.ContainerProto, len(grants))
	for i := range grants {
		containers[i] = t.tokens.Container(&grants[i], t.loop.ClusterID())
	}
	return containers
}

func (t *term) nodeTokens(attempt yarnid.Attempt, user string, nodes []string) []*yarnpb.NMTokenProto {
	return each(nodes, func(node string) *yarnpb.NMTokenProto {
		return t.tokens.NodeToken(attempt, user, node)
	})
}

func (t *term) finishMaster(c *ipc.Conn, r *yarnpb.FinishApplicationMasterRequestProto) (*yarnpb.FinishApplicationMasterResponseProto, error) {
	err := t.loop.FinishMaster(manager.Finish{
		Attempt: master(c).Attempt, Diagnostics: r.GetDiagnostics(), TrackingURL: r.GetTrackingUrl(),
		Status: view.FinalStatus(strings.TrimPrefix(r.GetFinalApplicationStatus().String(), "APP_")),
	})
	if errors.Is(err, manager.ErrStore) {
		return &yarnpb.FinishApplicationMasterResponseProto{IsUnregistered: new(false)}, nil // so it calls again
	}
	return &yarnpb.FinishApplicationMasterResponseProto{IsUnregistered: new(true)}, err
}
