package main

import (
	"fmt"
	"time"

	"heddle/e2e/fake"
	"heddle/e2e/harness"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/resource"
)

// Ready is when all five ports accept and the REST API answers. Hadoop has its
// default heap and collector here.
func startRow(b *bench) []line {
	var ready, memory, own [2]samples
	for i, start := range sides((*harness.Cluster).Manager, (*harness.Cluster).ResourceManager) {
		b.alone(func(b *bench) {
			c := harness.New(b)
			c.JVM = size(b, nil, c.JVM)
			p := start(c)
			for ready[i] = append(ready[i], millis(time.Since(p.Started))); len(ready[i]) < size(b, 3, 1); {
				p.Restart()
				ready[i] = append(ready[i], millis(time.Since(p.Started)))
			}
			time.Sleep(size(b, 30*time.Second, 0))
			idle := p.Memory()
			memory[i], own[i] = samples{mebibytes(idle.Now)}, samples{mebibytes(idle.Own)}
		})
	}
	return []line{
		{measure: "Start to ready, ms", heddle: ready[0], hadoop: ready[1], ratio: 20},
		{measure: "Idle memory, MiB", heddle: memory[0], hadoop: memory[1], ratio: 10},
		{measure: "The same without the pages of program files, MiB", heddle: own[0], hadoop: own[1]},
	}
}

func restartRow(b *bench) []line {
	c, count := newCluster(b), size(b, 10000, 100)
	c.SetScheduler("maximum-applications", "1000000")
	manager := c.Manager()
	serves := submitMany(b, c, count)
	l := line{measure: fmt.Sprintf("Restart after kill -9, with %d applications: to serving, s", count), bound: 2}
	for range size(b, 3, 1) {
		manager.Restart()
		serves(manager)
		l.heddle = append(l.heddle, time.Since(manager.Started).Seconds())
	}
	return []line{l}
}

func failoverRow(b *bench) []line {
	const lease = 3 * time.Second
	c, count := newCluster(b), size(b, 1000, 10)
	c.Set("heddle.ha.etcd.lease", lease.String())
	endpoint, _ := c.Etcd()
	rm1, rm2 := c.HA(endpoint)
	leader := rm1.Manager()
	leader.Await("a leader", rm1.InState("ACTIVE"))
	standby := rm2.Manager()
	serves := submitMany(b, c, count)

	failover := func(end func(*harness.Process)) (times samples) {
		for range size(b, 3, 1) {
			start := time.Now()
			end(leader)
			serves(standby)
			times = append(times, time.Since(start).Seconds())
			leader.Restart()
			leader, standby = standby, leader
		}
		return times
	}
	return []line{
		{
			measure: fmt.Sprintf("Failover after kill -9, with a lease of %v and %d applications, s", lease, count),
			heddle:  failover((*harness.Process).Kill), bound: lease.Seconds() + 1,
		},
		{measure: "Handover after SIGTERM, s", heddle: failover(func(p *harness.Process) { p.Stop() })},
	}
}

// submitMany returns a function that waits until a manager reports on the last of
// the applications.
func submitMany(b *bench, c *harness.Cluster, count int) (serves func(*harness.Process)) {
	f := fake.New(b, c, resource.Basic())
	b.must(fake.Each(make([]fake.App, count), func(app fake.App) error {
		app.Master = resource.Of(1024, 1)
		_, err := f.Submit(app)
		return err
	}))
	last := f.Masters()[count-1]
	return func(p *harness.Process) {
		direct := fake.New(b, p.Cluster, resource.Basic())
		direct.Patience = 0
		p.Await("a report", func() error {
			request := &yarnpb.GetApplicationReportRequestProto{ApplicationId: yarnpb.NewAppID(last.ID)}
			return direct.Call(last.User, "getApplicationReport", request, &yarnpb.GetApplicationReportResponseProto{})
		})
	}
}
