package fake

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"heddle/e2e/harness"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/resource"
)

// An App is what a client submits.
type App struct {
	User, Queue, Name string
	Partition         string
	Priority          int32
	// Master is the size of the master's container, which needs AddAgents.
	// Without one the master is unmanaged, and takes no room.
	Master resource.Vector
	// Command, if set, is started in each container that is granted on a real agent.
	// Such a container counts in Granted, but the master does not hold it.
	Command string
}

// Submit submits an application, and returns once the manager has acknowledged it.
// A managed master is launched when a node is told to start it; an unmanaged one
// by Attach.
func (f *Cluster) Submit(app App) (*Master, error) {
	app.User = cmp.Or(app.User, operator())
	var fresh yarnpb.GetNewApplicationResponseProto
	if err := f.Call(app.User, "getNewApplication", &yarnpb.GetNewApplicationRequestProto{}, &fresh); err != nil {
		return nil, err
	}
	m := newMaster(f, app, fresh.GetApplicationId().App())
	f.mu.Lock()
	f.masters[m.ID] = m
	f.mu.Unlock()
	context := &yarnpb.ApplicationSubmissionContextProto{
		ApplicationId: fresh.GetApplicationId(), ApplicationName: new(cmp.Or(app.Name, "fake")), Queue: new(cmp.Or(app.Queue, "default")),
		Priority: yarnpb.NewPriority(app.Priority), UnmanagedAm: new(app.Master.IsZero()),
		AmContainerSpec: &yarnpb.ContainerLaunchContextProto{Command: []string{"true"}},
	}
	if !app.Master.IsZero() {
		context.Resource = yarnpb.NewResource(f.Types, app.Master)
	}
	if app.Partition != "" {
		context.NodeLabelExpression = &app.Partition
	}
	err := f.Call(app.User, "submitApplication",
		&yarnpb.SubmitApplicationRequestProto{ApplicationSubmissionContext: context}, &yarnpb.SubmitApplicationResponseProto{})
	if err != nil {
		m.forget()
		return nil, err
	}
	return m, nil
}

// Run submits an application, and returns once its master has registered. For a
// managed master it has the nodes beat meanwhile.
func (f *Cluster) Run(app App) *Master {
	f.t.Helper()
	m, err := f.Submit(app)
	f.must(err)
	if app.Master.IsZero() {
		f.must(m.Attach())
		return m
	}
	harness.Eventually(f.t, "a master's launch", func() error {
		f.must(Each(f.Nodes(), (*Node).Beat))
		if !m.Launched() {
			return fmt.Errorf("%v is not launched", m.ID)
		}
		return nil
	})
	f.must(m.register())
	return m
}

// Report returns the application's report, as its owner sees it.
func (m *Master) Report() (*yarnpb.ApplicationReportProto, error) {
	var resp yarnpb.GetApplicationReportResponseProto
	err := m.cluster.Call(m.User, "getApplicationReport", &yarnpb.GetApplicationReportRequestProto{ApplicationId: yarnpb.NewAppID(m.ID)}, &resp)
	return resp.GetApplicationReport(), err
}

// Attach fetches an unmanaged master's token, and registers the master.
func (m *Master) Attach() error {
	return poll(func() (bool, error) {
		report, err := m.Report()
		switch {
		case err != nil:
			return false, err
		case report.GetYarnApplicationState() >= yarnpb.YarnApplicationStateProto_FINISHED:
			m.forget()
			return false, fmt.Errorf("%v is %v: %s", m.ID, report.GetYarnApplicationState(), report.GetDiagnostics())
		case report.GetAmRmToken() == nil:
			return false, nil
		}
		m.launch(token.FromProto(report.GetAmRmToken()), nil)
		return true, m.register()
	})
}

// Kill kills the application as its owner, and returns once that is complete.
func (m *Master) Kill() error {
	m.forget()
	return poll(func() (bool, error) {
		var resp yarnpb.KillApplicationResponseProto
		err := m.cluster.Call(m.User, "forceKillApplication", &yarnpb.KillApplicationRequestProto{ApplicationId: yarnpb.NewAppID(m.ID)}, &resp)
		return resp.GetIsKillCompleted(), err
	})
}

// Finish reports success, and then ends the master's own container.
func (m *Master) Finish() error {
	m.forget()
	req := &yarnpb.FinishApplicationMasterRequestProto{FinalApplicationStatus: yarnpb.FinalApplicationStatusProto_APP_SUCCEEDED.Enum()}
	launch := m.launched.Load()
	err := poll(func() (bool, error) {
		var resp yarnpb.FinishApplicationMasterResponseProto
		err := call(launch.client, "finishApplicationMaster", req, &resp)
		if errors.Is(err, ipc.MasterNotRegistered) {
			err = m.register()
		}
		return resp.GetIsUnregistered(), err
	})
	if launch.container != nil {
		launch.container.Exit()
	}
	_ = launch.client.Close()
	return err
}

// forget takes an application that is about to end out of the rounds.
func (m *Master) forget() {
	m.cluster.mu.Lock()
	delete(m.cluster.masters, m.ID)
	m.cluster.mu.Unlock()
	for _, c := range m.held {
		c.abandon()
	}
	if launch := m.launched.Load(); launch != nil && launch.container != nil {
		launch.container.abandon()
	}
}

// poll is harness.Eventually for any goroutine.
func poll(try func() (done bool, err error)) error {
	start := time.Now()
	for time.Since(start) < harness.Patience {
		if done, err := try(); done || err != nil {
			return err
		}
		time.Sleep(time.Millisecond + time.Since(start)/10)
	}
	return errors.New("gave up waiting for the manager")
}
