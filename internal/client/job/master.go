package job

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
)

// managerPatience outlasts a manager's restart, as Hadoop's own masters do.
const managerPatience = 15 * time.Minute

type master struct {
	job     *Job
	ranks   *ranks
	gang    *gang // nil unless the job is one
	manager *ipc.Client
	events  *json.Encoder

	nodeTokens map[string]token.Token
	// What the next allocate call carries.
	responseID int32
	restate    bool
	release    []*yarnpb.ContainerIdProto
}

// RunMaster runs every rank to its end, and reports the outcome to the manager.
func (j *Job) RunMaster(ctx context.Context, events io.Writer) error {
	credentials, err := token.FromEnvironment()
	if err != nil {
		return err
	}
	tokens := credentials.OfKind(token.KindMaster)
	if len(tokens) == 0 {
		return fmt.Errorf("$%s names no file with an ApplicationMaster's token", token.FileVariable)
	}
	m := &master{job: j, ranks: newRanks(j.Count), events: json.NewEncoder(events), nodeTokens: map[string]token.Token{}}
	if j.Gang {
		m.gang = &gang{}
	}
	m.manager = ipc.NewClient(ipc.ClientConfig{
		Addresses: j.Schedulers, Protocol: yarnpb.MasterProtocol, Patience: managerPatience,
		Login: ipc.Login{Token: &tokens[0], Protection: j.Protection},
	})
	defer m.manager.Close()
	if err := m.register(ctx); err != nil {
		return err
	}
	switch err := m.run(ctx); {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return errors.Join(err, m.finish(ctx, err.Error()))
	}
	return m.finish(ctx, m.ranks.outcome())
}

func (m *master) register(ctx context.Context) error {
	m.responseID, m.restate = 0, true
	err := m.manager.Call(ctx, "registerApplicationMaster",
		&yarnpb.RegisterApplicationMasterRequestProto{Host: new(os.Getenv("NM_HOST")), RpcPort: new(int32(-1))},
		&yarnpb.RegisterApplicationMasterResponseProto{})
	if errors.Is(err, ipc.InvalidMasterCall) {
		return nil // already registered: the call was repeated after its answer was lost
	}
	return err
}

// run polls quickly after any news, so that short commands return promptly,
// and slows down while nothing happens.
func (m *master) run(ctx context.Context) error {
	lastNews := time.Now()
	for {
		reply, err := m.allocate(ctx)
		if errors.Is(err, ipc.MasterNotRegistered) {
			err = m.register(ctx)
		}
		if err != nil {
			return err
		}
		if len(reply.AllocatedContainers)+len(reply.CompletedContainerStatuses) > 0 {
			lastNews = time.Now()
		}
		m.take(ctx, reply)
		if m.ranks.unfinished() == 0 {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(Pause(lastNews)):
		}
	}
}

// Pause is how long to wait before asking again about something that last
// changed at the given time.
func Pause(changed time.Time) time.Duration {
	return min(max(time.Since(changed)/5, 5*time.Millisecond), time.Second)
}

func (m *master) allocate(ctx context.Context) (*yarnpb.AllocateResponseProto, error) {
	request := &yarnpb.AllocateRequestProto{
		ResponseId: new(m.responseID), Release: m.release,
		Progress: new(1 - float32(m.ranks.unfinished())/float32(m.job.Count)),
	}
	if m.restate {
		request.Ask = []*yarnpb.ResourceRequestProto{{
			Priority: yarnpb.NewPriority(1), ResourceName: new("*"), AllocationRequestId: new(int64(0)),
			Capability:    yarnpb.NewResource(m.job.Types, m.job.Size),
			NumContainers: new(int32(m.wanted())),
		}}
		if m.gang != nil && m.wanted() == m.job.Count {
			request.SetNewGang()
		}
		if m.job.Partition != "" {
			request.Ask[0].NodeLabelExpression = &m.job.Partition
		}
	}
	reply := &yarnpb.AllocateResponseProto{}
	if err := m.manager.Call(ctx, "allocate", request, reply); err != nil {
		return &yarnpb.AllocateResponseProto{}, err
	}
	m.responseID, m.restate, m.release = reply.GetResponseId(), false, nil
	return reply, nil
}

func (m *master) take(ctx context.Context, reply *yarnpb.AllocateResponseProto) {
	if reply.AmRmToken != nil {
		m.manager.SetToken(token.FromProto(reply.AmRmToken))
	}
	for _, t := range reply.NmTokens {
		m.nodeTokens[t.NodeId.Node()] = token.FromProto(t.Token)
	}
	granted, failedBefore := reply.AllocatedContainers, false
	if g := m.gang; g != nil {
		granted, failedBefore = g.gather(granted, m.job.Count), g.failure != ""
	}
	m.launchAll(ctx, granted)
	for _, s := range reply.CompletedContainerStatuses {
		m.ended(s.ContainerId.Container(), s.GetExitStatus(), s.GetDiagnostics())
	}
	if m.gang != nil {
		m.followGang(ctx, failedBefore)
	}
}

// wanted is how many containers are yet to be granted.
func (m *master) wanted() int {
	if m.gang != nil {
		return max(m.job.Count-len(m.gang.containers), 0)
	}
	return len(m.ranks.waiting)
}

func (m *master) ended(container yarnid.Container, status int32, diagnostics string) {
	if m.gang != nil {
		m.gangEnded(container, status, diagnostics)
	} else if rank, again := m.ranks.ended(container, status, diagnostics); again {
		m.restate = true
		m.emit(Event{Rank: rank, Notice: fmt.Sprintf("Rank %d will run again, from the start: %s", rank, diagnostics)})
	}
}

// emit ignores a full log disk: the job matters more than its output.
func (m *master) emit(e Event) { _ = m.events.Encode(e) }

func (m *master) finish(ctx context.Context, failure string) error {
	request := &yarnpb.FinishApplicationMasterRequestProto{
		FinalApplicationStatus: yarnpb.FinalApplicationStatusProto_APP_SUCCEEDED.Enum(), Diagnostics: &failure,
	}
	if failure != "" {
		request.FinalApplicationStatus = yarnpb.FinalApplicationStatusProto_APP_FAILED.Enum()
	}
	for began := time.Now(); ; time.Sleep(Pause(began)) {
		reply := &yarnpb.FinishApplicationMasterResponseProto{}
		err := m.manager.Call(ctx, "finishApplicationMaster", request, reply)
		if errors.Is(err, ipc.MasterNotRegistered) {
			err = m.register(ctx)
		}
		if err != nil || reply.GetIsUnregistered() {
			return err
		}
	}
}
