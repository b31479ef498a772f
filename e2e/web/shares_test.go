//go:build interop

package web

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"heddle/e2e/fake"
	"heddle/e2e/harness"
	"heddle/internal/api/server/servertest"
	"heddle/internal/policy"
	"heddle/internal/resource"
)

// A tenant is a user with one application, which holds its master and one container.
type tenant struct {
	user, queue, partition string
	holds                  resource.Vector
}

// Another resource dominates in each tenant of a queue.
var (
	gpuTenants = []tenant{
		{"ann", "a", "gpu", resource.Of(8*gib, 1, 4)}, {"bob", "a", "gpu", resource.Of(2*gib, 1)}, {"cy", "a", "gpu", resource.Of(4*gib, 12)},
	}
	defaultTenants = []tenant{
		{"di", "b", "", resource.Of(19*gib, 1)}, {"eve", "b", "", resource.Of(gib, 9)}, {"heavy", "b", "", resource.Of(gib, 1, 1)},
	}
)

// TestSharesAndUserLimitsMatchHadoop plays one story on heddle and then on Hadoop,
// which must come to the same figures at each stage.
func TestSharesAndUserLimitsMatchHadoop(t *testing.T) {
	var stages []map[string]string
	playShares(t, false, func(read func() map[string]string) { stages = append(stages, read()) })
	compared := 0
	playShares(t, true, func(read func() map[string]string) {
		ours := stages[0]
		stages, compared = stages[1:], compared+len(ours)
		harness.Eventually(t, "Hadoop's figures", func() (err error) {
			theirs := read()
			for _, name := range slices.Sorted(maps.Keys(ours)) {
				if theirs[name] == "" || !alike(name, theirs[name], ours[name]) {
					err = errors.Join(err, fmt.Errorf("%s: Hadoop has %s, and heddle %s", name, theirs[name], ours[name]))
				}
			}
			return err
		})
		t.Log(ours)
	})
	t.Logf("%d figures are the same", compared)
}

// shares reads one manager's figures.
type shares struct {
	t      *testing.T
	c      *harness.Cluster
	f      *fake.Cluster
	hadoop bool
	apps   map[tenant]*fake.Master
}

func playShares(t *testing.T, hadoop bool, stage func(read func() map[string]string)) {
	c := harness.New(t)
	c.Set("yarn.node-labels.enabled", "true", "yarn.resource-types", resource.GPUName, "yarn.resource-types.yarn.io/gpu.maximum-allocation", "5",
		"yarn.scheduler.maximum-allocation-mb", "40960", "yarn.scheduler.maximum-allocation-vcores", "20", "yarn.cluster.max-application-priority", "1")
	c.SetPolicy("resource-calculator", policy.DominantCalculator, "maximum-am-resource-percent", "1", "root.queues", "a,b",
		"root.a.capacity", "50", "root.a.minimum-user-limit-percent", "10", "root.a.user-limit-factor", "2",
		"root.b.capacity", "50", "root.b.minimum-user-limit-percent", "5", "root.b.user-limit-factor", "3", "root.b.user-settings.heavy.weight", "1.5",
		"root.accessible-node-labels.gpu.capacity", "100", "root.a.accessible-node-labels.gpu.capacity", "60", "root.b.accessible-node-labels.gpu.capacity", "40")
	start := func() *harness.Process { return c.Manager() }
	if hadoop {
		start = func() *harness.Process { return c.ResourceManager() }
	}
	defer start().Kill()
	s := &shares{t, c, fake.New(t, c, servertest.Types), hadoop, map[tenant]*fake.Master{}}
	s.f.AddPartition("gpu", true)

	// Hadoop's percentage of the cluster is of all partitions, so it is compared while there is one.
	s.f.AddAgents(1, resource.Of(20*gib, 20, 5), "gpu")
	s.admit(gpuTenants)
	stage(func() map[string]string { return s.percentages("queueUsagePercentage", "clusterUsagePercentage") })
	s.f.AddAgents(1, resource.Of(40*gib, 16, 2), "")
	s.admit(defaultTenants)
	stage(func() map[string]string { return s.percentages("queueUsagePercentage") })

	for who := range s.apps {
		s.askInVain(who)
	}
	stage(s.userLimits)

	// What heddle promises a new user is the limit that Hadoop gives one who comes.
	for _, newcomer := range []tenant{{user: "new-a", queue: "a", partition: "gpu"}, {user: "new-b", queue: "b"}} {
		promised := s.amounts(map[string]string{}, s.get("/scheduler"), "root."+newcomer.queue+"].resources.resourceUsagesByPartition["+newcomer.partition+"].newUserLimit", newcomer.user)
		// Hadoop would not come to an application behind one that waits.
		s.apps[newcomer] = s.f.Run(fake.App{User: newcomer.user, Queue: newcomer.queue, Priority: 1})
		s.askInVain(newcomer)
		stage(func() map[string]string {
			limits := s.userLimits()
			if !hadoop {
				maps.Copy(limits, promised)
			}
			return limits
		})
	}
}

func (s *shares) admit(tenants []tenant) {
	for _, who := range tenants {
		m := s.f.Run(fake.App{User: who.user, Queue: who.queue, Partition: who.partition, Master: resource.Of(gib, 1)})
		m.Ask(fake.Ask{Priority: 1, Size: who.holds, Count: 1, Partition: who.partition})
		harness.Eventually(s.t, who.user+"'s container", func() error {
			s.f.Round()
			return expect(fmt.Sprint("holds ", m.Held()), "holds 1")
		})
		s.apps[who] = m
	}
}

// askInVain asks for what only the other partition's node could hold. Hadoop shows the
// limit that it last computed, and such an ask has it do that at each heartbeat.
func (s *shares) askInVain(who tenant) {
	size := map[string]resource.Vector{"gpu": resource.Of(30*gib, 1), "": resource.Of(gib, 1, 5)}[who.partition]
	s.apps[who].Ask(fake.Ask{Priority: 2, Size: size, Count: 1, Partition: who.partition})
	s.f.Round()
}

func (s *shares) get(route string) map[string]string {
	values := map[string]string{}
	_, body := get(s.t, s.c.URL("/ws/v1/cluster"+route))
	if err := flatten(values, "", body); err != nil {
		s.t.Fatalf("%s: %v in %.300s", route, err, body)
	}
	return values
}

func (s *shares) percentages(fields ...string) map[string]string {
	figures := map[string]string{}
	for who, m := range s.apps {
		app := s.get("/apps/" + m.ID.String())
		for _, field := range fields {
			figures[who.user+" "+field] = app["app."+field]
		}
	}
	return figures
}

func (s *shares) userLimits() map[string]string {
	s.f.Round()
	figures, scheduler := map[string]string{}, s.get("/scheduler")
	for who := range s.apps {
		field := "resources.resourceUsagesByPartition[" + who.partition + "].userLimit"
		if s.hadoop {
			field = "userResourceLimit"
		}
		s.amounts(figures, scheduler, "user["+who.user+"]."+field, who.user)
	}
	return figures
}

// amounts adds each type of the resource whose path ends in field, as a user's limit.
func (s *shares) amounts(into, values map[string]string, field, user string) map[string]string {
	for _, name := range servertest.Types.Names() {
		into[user+" limit "+name] = ""
		for path, value := range values {
			if strings.HasSuffix(path, field+".resourceInformations.resourceInformation["+name+"].value") {
				into[user+" limit "+name] = value
			}
		}
	}
	return into
}
