package job

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
)

// MaxGang bounds the ranks of a gang, so that the list of their hosts fits in an environment variable.
const MaxGang = 2048

// Rank 0 is given one of gangPorts ports from firstGangPort, below Linux's ephemeral ones.
const (
	firstGangPort = 20000
	gangPorts     = 10000
)

// gang is one try of a job whose ranks start and stop together.
type gang struct {
	// containers are in the order of their ranks, once all have come.
	containers []*yarnpb.ContainerProto
	hosts      string
	// failure is that of the first rank to fail. The others are then stopped.
	failure string
	try     int
}

// gather keeps containers until there is one for every rank, and then returns
// them all. Only Hadoop's ResourceManager grants them a few at a time.
func (g *gang) gather(granted []*yarnpb.ContainerProto, count int) []*yarnpb.ContainerProto {
	if len(g.containers) >= count {
		return granted // there is no rank for these
	}
	g.containers = append(g.containers, granted...)
	if len(g.containers) < count {
		return nil
	}
	slices.SortStableFunc(g.containers[:count], func(a, b *yarnpb.ContainerProto) int { return cmp.Compare(a.NodeId.GetHost(), b.NodeId.GetHost()) })
	hosts := make([]string, count)
	for rank := range hosts {
		hosts[rank] = g.containers[rank].NodeId.GetHost()
	}
	g.hosts = strings.Join(hosts, ",")
	return g.containers
}

// environment has the variables that PyTorch's env:// rendezvous reads.
func (g *gang) environment(rank, count int) []*yarnpb.StringStringMapProto {
	first := g.containers[0]
	local, localCount := 0, 0
	for other, c := range g.containers[:count] {
		if c.NodeId.GetHost() == g.containers[rank].NodeId.GetHost() {
			localCount++
			if other < rank {
				local++
			}
		}
	}
	// Jobs that run at the same time have ids close together, and so different ports.
	app := first.Id.Container().Attempt.App
	port := firstGangPort + (app.ClusterTime+int64(app.Seq)*7+int64(g.try))%gangPorts
	return []*yarnpb.StringStringMapProto{
		variable("HEDDLE_HOSTS", g.hosts), variable("RANK", strconv.Itoa(rank)), variable("WORLD_SIZE", strconv.Itoa(count)),
		variable("LOCAL_RANK", strconv.Itoa(local)), variable("LOCAL_WORLD_SIZE", strconv.Itoa(localCount)),
		variable("MASTER_ADDR", first.NodeId.GetHost()), variable("MASTER_PORT", strconv.FormatInt(port, 10)),
	}
}

// gangEnded records the end of one of the gang's containers.
func (m *master) gangEnded(container yarnid.Container, status int32, diagnostics string) {
	g := m.gang
	rank, running := m.ranks.running[container]
	if !running {
		if len(g.containers) < m.job.Count {
			g.containers = slices.DeleteFunc(g.containers, func(c *yarnpb.ContainerProto) bool { return c.Id.Container() == container })
			m.restate = true
		}
		return
	}
	delete(m.ranks.running, container)
	if status != 0 && g.failure == "" {
		g.failure = failure(rank, status, diagnostics)
	}
}

// followGang stops the ranks of a gang that has failed, and once all have ended tries again or gives up.
func (m *master) followGang(ctx context.Context, failedBefore bool) {
	g := m.gang
	if g.failure == "" {
		return
	}
	if !failedBefore {
		m.stopAll(ctx, slices.DeleteFunc(slices.Clone(g.containers), func(c *yarnpb.ContainerProto) bool {
			_, running := m.ranks.running[c.Id.Container()]
			return !running
		}))
	}
	switch {
	case len(m.ranks.running) > 0:
	case g.try < m.job.Retries:
		m.emit(Event{Notice: fmt.Sprintf("%s All ranks start again (retry %d of %d).", g.failure, g.try+1, m.job.Retries)})
		m.gang, m.ranks, m.restate = &gang{try: g.try + 1}, newRanks(m.job.Count), true
	case m.job.Count > 1:
		m.ranks.gangFailure = g.failure + "\nThe other ranks were stopped."
	default:
		m.ranks.gangFailure = g.failure
	}
}
