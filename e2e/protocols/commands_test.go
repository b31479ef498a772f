//go:build interop

// Package protocols drives the manager's less common calls with Hadoop's own clients.
package protocols

import (
	"bufio"
	"fmt"
	"net"
	"os/user"
	"strings"
	"testing"
	"time"

	"heddle/e2e/fake"
	"heddle/e2e/harness"
	"heddle/internal/resource"
)

// yarn runs Hadoop's commands, all in one JVM.
type yarn struct {
	*testing.T
	conn  net.Conn
	lines *bufio.Scanner
}

func startYarn(t *testing.T, c *harness.Cluster) yarn {
	addr := harness.FreeAddr(t)
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	c.Program("testdata/Commands.java", harness.Port(addr)).Start()
	_ = listener.(*net.TCPListener).SetDeadline(time.Now().Add(harness.Patience))
	conn, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(harness.Patience))
	return yarn{t, conn, bufio.NewScanner(conn)}
}

// expect runs a command, and checks its output with runs of white space as one space.
func (y yarn) expect(succeeds bool, command string, wants ...string) {
	y.Helper()
	_, _ = fmt.Fprintln(y.conn, command)
	var words []string
	for y.lines.Scan() && !strings.HasPrefix(y.lines.Text(), "exit ") {
		words = append(words, strings.Fields(y.lines.Text())...)
	}
	output := strings.Join(words, " ")
	if (y.lines.Text() == "exit 0") != succeeds {
		y.Fatalf("yarn %s ended with %q: %s", command, y.lines.Text(), output)
	}
	for _, want := range wants {
		if !strings.Contains(output, want) {
			y.Errorf("yarn %s did not print %q: %s", command, want, output)
		}
	}
}

func (y yarn) does(command string, wants ...string) {
	y.Helper()
	y.expect(true, command, wants...)
}

func (y yarn) refuses(command string, wants ...string) {
	y.Helper()
	y.expect(false, command, wants...)
}

func TestHadoopsCommands(t *testing.T) {
	c := harness.New(t)
	c.Set("yarn.cluster.max-application-priority", "5", "yarn.resourcemanager.nodes.exclude-path", c.WriteFile("excluded", ""))
	c.SetIn(harness.CoreSite, "hadoop.user.group.static.mapping.overrides", "alice=etl,staff")
	c.SetScheduler("root.queues", "default,b", "root.default.capacity", "60", "root.b.capacity", "40")
	c.Manager()
	f := fake.New(t, c, resource.Basic())
	nodes := f.AddAgents(2, resource.Of(8192, 8), "")
	y := startYarn(t, c)

	y.does("rmadmin -addToClusterNodeLabels gpu(exclusive=true),spare(exclusive=false)")
	y.does("rmadmin -replaceLabelsOnNode " + nodes[1].ID + "=gpu")
	y.refuses("rmadmin -replaceLabelsOnNode "+nodes[1].ID+"=tpu", "tpu")
	y.does("cluster --list-node-labels", "<gpu:exclusivity=true>", "<spare:exclusivity=false>")
	y.does("node -status "+nodes[1].ID, "Node-Labels : gpu", "Memory-Capacity : 8192MB")
	y.does("rmadmin -removeFromClusterNodeLabels spare")
	y.does("rmadmin -updateNodeResource " + nodes[1].ID + " 4096 2")
	y.does("node -status "+nodes[1].ID, "Memory-Capacity : 4096MB", "CPU-Capacity : 2 vcores")
	y.does("rmadmin -getGroups alice", "alice : etl staff")
	y.does("rmadmin -refreshAdminAcls")
	y.does("rmadmin -refreshUserToGroupsMappings")
	y.does("rmadmin -refreshSuperUserGroupsConfiguration")
	y.refuses("rmadmin -refreshNodesResources", "does not support refreshNodesResources")

	c.SetScheduler("root.default.capacity", "50")
	y.refuses("rmadmin -refreshQueues", "capacity-scheduler.xml")
	y.does("queue -status default", "Capacity : 60.00%")
	c.SetScheduler("root.b.capacity", "50")
	y.does("rmadmin -refreshQueues")
	y.does("queue -status default", "Capacity : 50.00%")

	me, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	m := f.Run(fake.App{User: me.Username, Queue: "default", Master: resource.Of(1024, 1)})
	app, attempt, container := m.ID.String(), m.ID.Attempt(1).String(), m.Own().ID.String()
	y.does("applicationattempt -list "+app, attempt+" RUNNING "+container)
	y.does("applicationattempt -status "+attempt, "AMContainer : "+container)
	y.does("container -list "+attempt, container, "/node/containerlogs/"+container)
	y.does("container -status "+container, "Host : "+nodes[0].ID)
	y.does("container -signal " + container + " OUTPUT_THREAD_DUMP")
	y.does("application -appId "+app+" -updatePriority 9", "to cluster max priority")
	y.does("application -appId "+app+" -updateLifetime 3600", "Successfully updated LIFETIME")
	y.refuses("application -appId "+app+" -changeQueue nowhere", "nowhere")
	y.does("application -appId " + app + " -changeQueue b")
	y.does("application -status "+app, "Queue : root.b", "Application Priority : 5", "TimeoutType : LIFETIME")
	y.does("applicationattempt -fail " + attempt)
	y.does("applicationattempt -status "+attempt, "State : FAILED")

	host, _, _ := net.SplitHostPort(nodes[1].ID)
	c.WriteFile("excluded", host+"\n")
	y.does("rmadmin -refreshNodes")
	y.does("node -list -states DECOMMISSIONED", "Total Nodes:1", nodes[1].ID)
}
