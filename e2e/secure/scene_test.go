//go:build interop

package secure

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"heddle/e2e/harness"
	"heddle/internal/auth/security"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/resource"
)

const secretOutput = "the-42-secret"

// A scene is a running cluster, what alice has on it, and what others could hold.
type scene struct {
	cluster
	certificate    string
	manager, agent *harness.Process
	ports          map[string]string
	users          map[string]*security.Provider

	alice, mallory application
	container      yarnid.Container // alice's, which is running
	delegation     token.Token      // alice's
	unusedID       yarnid.App
	expired        map[string]token.Token // by port
}

// An application is an unmanaged one that holds a container.
type application struct {
	master, node token.Token
	container    *yarnpb.ContainerProto
}

func newScene(t *testing.T) *scene {
	s := &scene{cluster: newCluster(t), users: map[string]*security.Provider{}}
	s.SetIn(harness.CoreSite, "hadoop.security.auth_to_local", "RULE:[1:$1@$0](stranger@.*) "+s.GetIn(harness.CoreSite, "hadoop.security.auth_to_local"))
	s.SetScheduler("root.queues", "default,open", "root.default.capacity", "50", "root.open.capacity", "50",
		"root.acl_submit_applications", "alice", "root.acl_administer_queue", "yarn", "root.open.acl_submit_applications", "*")
	s.Set("yarn.node-labels.enabled", "true", "yarn.scheduler.configuration.store.class", "memory")
	endpoint, _ := s.Etcd()
	s.Cluster, _ = s.HA(endpoint) // for the sake of the HA protocol; one manager is enough
	s.certificate = s.TLS()
	s.ports = map[string]string{"node": s.Get("yarn.nodemanager.address"), "nodeweb": s.Get("yarn.nodemanager.webapp.address")}
	for port, key := range map[string]string{
		"client": harness.ClientAddress, "scheduler": harness.SchedulerAddress, "tracker": harness.TrackerAddress,
		"admin": harness.AdminAddress, "web": harness.WebAddress,
	} {
		s.ports[port] = s.Get(key + ".rm1")
	}
	s.startManager(t)
	s.agent = s.serve("agent", s.ports["nodeweb"])
	for _, user := range []string{"alice", "mallory", "stranger"} {
		_, s.users[user] = s.login(t, security.Client, user)
	}
	s.delegation, s.unusedID = s.delegationToken(t, "alice"), s.newID(t)
	s.alice, s.mallory = s.run(t, "alice", "default"), s.run(t, "mallory", "open")
	s.start(t)

	finished := s.run(t, "mallory", "open")
	harness.Eventually(t, "the end of an application", func() error {
		var response yarnpb.KillApplicationResponseProto
		request := &yarnpb.KillApplicationRequestProto{ApplicationId: finished.container.Id.AppAttemptId.ApplicationId}
		if must(t, s.call(t, "client", s.users["mallory"].Login(), "forceKillApplication", request, &response)); !response.GetIsKillCompleted() {
			return errors.New("it is still running")
		}
		return nil
	})
	s.expired["scheduler"] = finished.master
	return s
}

// startManager first runs one whose delegation tokens expire at once, to get such a token.
func (s *scene) startManager(t *testing.T) {
	const life = "yarn.resourcemanager.delegation.token.renew-interval"
	s.Set(life, "1")
	s.manager = s.serve("manager", s.ports["web"])
	expired := s.delegationToken(t, "alice")
	s.expired = map[string]token.Token{"client": expired, "tracker": expired, "admin": expired, "web": expired, "nodeweb": expired}
	s.manager.Stop()
	s.Set(life, "")
	s.manager.Restart()
}

var protocols = map[string]string{"client": yarnpb.ClientProtocol, "scheduler": yarnpb.MasterProtocol, "node": yarnpb.AgentProtocol}

func (s *scene) call(t *testing.T, port string, login ipc.Login, method string, request, response proto.Message) error {
	return callAt(t, s.ports[port], protocols[port], login, method, request, response)
}

func callAt(t *testing.T, address, protocol string, login ipc.Login, method string, request, response proto.Message) error {
	client := ipc.NewClient(ipc.ClientConfig{Addresses: []string{address}, Protocol: protocol, Login: login})
	defer client.Close()
	return client.Call(t.Context(), method, request, response)
}

func (s *scene) newID(t *testing.T) yarnid.App {
	var response yarnpb.GetNewApplicationResponseProto
	must(t, s.call(t, "client", s.users["alice"].Login(), "getNewApplication", new(yarnpb.GetNewApplicationRequestProto), &response))
	return response.ApplicationId.App()
}

func oneCore() *yarnpb.ResourceProto {
	return yarnpb.NewResource(resource.Basic(), resource.Of(1024, 1))
}

func submission(id yarnid.App, queue string) *yarnpb.SubmitApplicationRequestProto {
	return &yarnpb.SubmitApplicationRequestProto{ApplicationSubmissionContext: &yarnpb.ApplicationSubmissionContextProto{
		ApplicationId: yarnpb.NewAppID(id), Queue: &queue, UnmanagedAm: new(true), AmContainerSpec: new(yarnpb.ContainerLaunchContextProto),
	}}
}

func (s *scene) run(t *testing.T, user, queue string) (app application) {
	id, self := s.newID(t), s.users[user]
	must(t, s.call(t, "client", self.Login(), "submitApplication", submission(id, queue), new(yarnpb.SubmitApplicationResponseProto)))
	harness.Eventually(t, "a master's token", func() error {
		var response yarnpb.GetApplicationReportResponseProto
		must(t, s.call(t, "client", self.Login(), "getApplicationReport", &yarnpb.GetApplicationReportRequestProto{ApplicationId: yarnpb.NewAppID(id)}, &response))
		if app.master = token.FromProto(response.ApplicationReport.AmRmToken); app.master.Kind == "" {
			return fmt.Errorf("the report is %v", response.ApplicationReport)
		}
		return nil
	})
	master := self.TokenLogin(app.master)
	must(t, s.call(t, "scheduler", master, "registerApplicationMaster", new(yarnpb.RegisterApplicationMasterRequestProto), new(yarnpb.RegisterApplicationMasterResponseProto)))
	request := &yarnpb.AllocateRequestProto{Ask: []*yarnpb.ResourceRequestProto{
		{Priority: yarnpb.NewPriority(1), ResourceName: new("*"), Capability: oneCore(), NumContainers: new(int32(1))},
	}}
	harness.Eventually(t, "a container", func() error {
		var response yarnpb.AllocateResponseProto
		must(t, s.call(t, "scheduler", master, "allocate", request, &response))
		if request = (&yarnpb.AllocateRequestProto{ResponseId: response.ResponseId}); len(response.AllocatedContainers) == 0 {
			return errors.New("none is granted")
		}
		app.container, app.node = response.AllocatedContainers[0], token.FromProto(response.NmTokens[0].Token)
		return nil
	})
	return app
}

func (s *scene) startRequest() *yarnpb.StartContainersRequestProto {
	return &yarnpb.StartContainersRequestProto{StartContainerRequest: []*yarnpb.StartContainerRequestProto{{
		ContainerToken:         s.alice.container.ContainerToken,
		ContainerLaunchContext: &yarnpb.ContainerLaunchContextProto{Command: []string{"echo the-$((6*7))-secret > <LOG_DIR>/stdout; sleep 600"}},
	}}}
}

// start runs alice's container, and waits until it has written its secret.
func (s *scene) start(t *testing.T) {
	var response yarnpb.StartContainersResponseProto
	must(t, s.call(t, "node", s.users["alice"].TokenLogin(s.alice.node), "startContainers", s.startRequest(), &response))
	if len(response.FailedRequests) > 0 {
		t.Fatal(response.FailedRequests)
	}
	s.container = s.alice.container.Id.Container()
	harness.Eventually(t, "alice's output", func() error {
		if _, body := s.fetch(t, s.users["alice"].Transport(), "GET", "nodeweb", "/api/v1/containers/"+s.container.String()+"/logs/stdout", "", nil); !strings.Contains(body, secretOutput) {
			return errors.New(body)
		}
		return nil
	})
}

// forged returns alice's own token for a port, with a guess for its password.
func (s *scene) forged(port string) token.Token {
	genuine, special := map[string]token.Token{"scheduler": s.alice.master, "node": s.alice.node}[port]
	if !special {
		genuine = s.delegation
	}
	genuine.Password = token.NewKey(1).Password(genuine.Identifier)
	return genuine
}

func (s *scene) checkNoSecret(t *testing.T, where, text string) {
	t.Helper()
	secrets := []string{secretOutput, "((6*7))", "PRIVATE KEY"}
	for _, held := range []token.Token{s.delegation, s.alice.master, s.alice.node, token.FromProto(s.alice.container.ContainerToken)} {
		secrets = append(secrets, string(held.Password), base64.StdEncoding.EncodeToString(held.Password), held.Encode())
	}
	for i, secret := range secrets {
		if strings.Contains(text, secret) {
			t.Errorf("%s holds alice's secret number %d", where, i)
		}
	}
}
