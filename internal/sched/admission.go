package sched

import (
	"cmp"
	"fmt"
	"slices"

	"heddle/internal/policy"
)

// AddApp admits an application, or says why not. It counts against the limits
// on applications at once, but asks for nothing before StartAttempt.
func (s *Scheduler) AddApp(spec AppSpec) (*App, error) {
	if s.apps[spec.ID] != nil {
		return nil, fmt.Errorf("%s is already submitted", spec.ID)
	}
	p, leaf, err := s.leafFor(spec.Queue, spec.Recovered)
	if err != nil {
		return nil, err
	}
	most := s.cutToNodes(leaf.MaxAllocation.Value)
	master := masterRow(&spec)
	if spec.Recovered {
		most = most.Max(master.Size)
	} else if err := s.checkAdmission(&spec, p, leaf, &master, &most); err != nil {
		return nil, err
	}
	spec.Master = slices.Clone(spec.Master)
	q := s.adoptLeaf(p, leaf)
	return s.newApp(spec, q, s.partition(partitionOf(&master, leaf.Settings, spec.Partition)), s.normalise(&master.Size, &most)), nil
}

func (s *Scheduler) newApp(spec AppSpec, leaf *queue, masterPartition *partition, masterSize vector) *App {
	a := &App{AppSpec: spec, s: s, asks: map[askKey]*ask{}, masterPartition: masterPartition, masterSize: masterSize}
	a.review.item, a.deadline.item = a, a
	s.apps[a.ID] = a
	a.joinQueue(leaf)
	return a
}

// masterRow returns the master's demand. As in Hadoop, an unmanaged master
// counts as the smallest container, in the default partition.
func masterRow(spec *AppSpec) Ask {
	row := Ask{Labelled: len(spec.Master) == 0}
	if i := slices.IndexFunc(spec.Master, func(row Ask) bool { return row.isDemand() }); i >= 0 {
		row = spec.Master[i]
	}
	row.Count = 1
	return row
}

func (s *Scheduler) checkAdmission(spec *AppSpec, p *policy.Policy, leaf *policy.Queue, master *Ask, most *vector) error {
	if len(spec.Master) > 0 && !slices.ContainsFunc(spec.Master, func(row Ask) bool { return row.isDemand() }) {
		return refuse(ErrInvalidAsk, "the ApplicationMaster's ask has no row for %s, and so no size", Anywhere)
	}
	if err := s.checkPartition(spec.Partition, leaf.Settings); err != nil {
		return err
	}
	if err := s.checkRow(master, leaf.Settings, spec.Partition, most); err != nil {
		return err
	}
	if limit := p.MaxApplications; len(s.apps) >= limit.Value {
		return fmt.Errorf("the cluster already has %d unfinished applications, the most that %s allows", len(s.apps), limit.Source.ShortKey())
	}
	return s.checkRoomFor(spec.User, p, leaf)
}

// checkRoomFor says why a leaf of p takes no further application of a user.
func (s *Scheduler) checkRoomFor(userName string, p *policy.Policy, leaf *policy.Queue) error {
	if stopped := leaf.Stopped; stopped.Value {
		return fmt.Errorf("queue %s is STOPPED by %s, and accepts no applications", leaf.Path, stopped.Source.ShortKey())
	}
	var inLeaf, ofUser int
	if q := s.queues[leaf.Path]; q != nil {
		inLeaf = q.apps
		if u := q.users[userName]; u != nil {
			ofUser = u.apps
		}
	}
	perLeaf, perUser := s.maxApps(p, leaf)
	switch {
	case perLeaf.Value == 0 && perLeaf.Source.IsDefault():
		return fmt.Errorf("queue %s accepts no applications: their limit follows its guarantee, which comes to nothing; give it a capacity, or set %s",
			leaf.Path, perLeaf.Source.ShortKey())
	case inLeaf >= perLeaf.Value:
		return fmt.Errorf("queue %s already has %d applications, and accepts at most %d; to allow more, set %s",
			leaf.Path, inLeaf, perLeaf.Value, perLeaf.Source.ShortKey())
	case ofUser >= perUser.Value:
		return fmt.Errorf("queue %s already has %d applications from user %s, and accepts at most %d from one user; to allow more, raise %s",
			leaf.Path, ofUser, userName, perUser.Value, perUser.Source.ShortKey())
	}
	return nil
}

// maxApps returns how many applications a leaf of p accepts, in all and from one user.
func (s *Scheduler) maxApps(p *policy.Policy, leaf *policy.Queue) (perLeaf, perUser policy.Setting[int]) {
	var largest float64
	for _, part := range s.partitions {
		switch e := part.equalsOf(leaf.Settings, s.queues[leaf.Parent.Path]); {
		case !leaf.In(part.name).Configured:
		case e != nil && (p != s.policy || part.drifted):
			largest = max(largest, e.share.AbsCapacity)
		case p != s.policy:
			largest = max(largest, p.Shares(part.name, part.total, nil)[leaf.Index].AbsCapacity)
		default:
			if part.stale || part.drifted {
				part.refresh()
			}
			largest = max(largest, part.capacities[leaf.Index].AbsCapacity)
		}
	}
	return p.MaxApplicationsIn(leaf, largest, !s.hasNodes())
}

func (s *Scheduler) checkMove(a *App, path string) (*policy.Policy, *policy.Queue, error) {
	p, leaf, err := s.leafFor(path, false)
	if err != nil {
		return nil, nil, err
	}
	if err := s.checkPartition(a.masterPartition.name, leaf.Settings); err != nil {
		return nil, nil, err
	}
	for _, ap := range a.partitions {
		if ap.asked && ap.PendingContainers+ap.AllocatedContainers > 0 {
			if err := s.checkPartition(ap.leaf.partition.name, leaf.Settings); err != nil {
				return nil, nil, err
			}
		}
	}
	return p, leaf, cmp.Or(s.checkRoomFor(a.User, p, leaf), a.checkHardLimitsAt(leaf))
}
