package server

import (
	"context"
	"time"

	"heddle/internal/api/web"
	"heddle/internal/manager/loop"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

// Run samples the cluster for the overview's charts, until ctx ends. Each term
// first takes from the ledger what other terms have sampled.
func (s *Server) Run(ctx context.Context) {
	var term *loop.Loop
	var sampled time.Time
	for {
		pause := time.Second // a new leader's charts should not be empty for long
		if l := s.config.Active(); l != nil {
			if cluster, err := l.Cluster(); err == nil {
				if l != term {
					s.recallSamples(ctx, l, sampled, cluster.Types)
				}
				term, sampled, pause = l, time.Now(), web.SampleEvery
				s.ui.History.Record(sampled, cluster)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

func (s *Server) recallSamples(ctx context.Context, l *loop.Loop, since time.Time, types resource.Types) {
	samples, _ := l.Samples(ctx, since) // without them the charts start afresh; the ledger logs its own failures
	for _, sample := range samples {
		for i := range sample.Partitions {
			p := &sample.Partitions[i]
			for _, r := range []*view.Resources{&p.Total, &p.Allocated, &p.Reserved, &p.Pending, &p.Stranded} {
				typed := view.Resources{Types: types}
				for j, t := range types {
					typed.Vector[j] = r.Get(t.Name)
				}
				*r = typed
			}
		}
		s.ui.History.Record(sample.At, &view.Cluster{Types: types, Partitions: sample.Partitions})
	}
}
