package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"heddle/internal/hadoop/zk"
)

// Each side in turn stops, and the other, which has been standing by, is timed from
// the moment it holds the election's lock until it reports on the last application.
func takeoverRow(b *bench) []line {
	c, count := newCluster(b), size(b, 10000, 50)
	c.SetScheduler("maximum-applications", "1000000")
	c.ZooKeeper(1, nil)
	rm1, rm2 := c.HA("")
	session, err := zk.Dial(context.Background(), zk.Config{Servers: []string{c.Get("hadoop.zk.address")}, Timeout: time.Minute})
	b.must(err)
	defer session.Close()

	// Hadoop writes the store, as it has at a site that tries heddle.
	leader := rm1.ResourceManager()
	leader.Await("a leader", rm1.InState("ACTIVE"))
	serves := submitMany(b, c, count)
	leader.Await("every application to be stored", func() error {
		_, stat, err := session.Get(context.Background(), "/rmstore/ZKRMStateRoot/RMAppRoot", false)
		if err == nil && int(stat.Children) <= count { // one is the folder of split nodes
			err = errors.New("some are not")
		}
		return err
	})
	standby := rm2.Manager()
	lock := "/yarn-leader-election/" + c.Get("yarn.resourcemanager.cluster-id") + "/ActiveStandbyElectorLock"

	var times [2]samples
	for turn := range size(b, 4, 2) {
		time.Sleep(size(b, 3*time.Second, 0)) // for the standby to fall idle
		leader.Stop()
		serves(standby)
		served := time.Now()
		_, won, err := session.Get(context.Background(), lock, false)
		b.must(err)
		times[turn%2] = append(times[turn%2], served.Sub(time.UnixMilli(won.Modified)).Seconds())
		leader.Restart()
		leader, standby = standby, leader
	}
	return []line{{
		measure: fmt.Sprintf("From winning the election in ZooKeeper to serving, with %d applications, s", count), heddle: times[0], hadoop: times[1], ratio: 5,
	}}
}
