package manager

import (
	"fmt"
	"slices"

	"heddle/internal/manager/event"
)

// eventLog holds the latest event of each application, attempt and container that has started and not ended.
type eventLog map[string]event.Event

func (l eventLog) add(e event.Event) error {
	id, owner := e.App.String(), ""
	if e.Attempt != nil {
		id, owner = e.App.Attempt(e.Attempt.Seq).String(), id
	} else if e.Container != nil {
		id, owner = e.Container.ID.String(), id
	}
	_, open := l[id]
	starts := slices.Contains([]event.Kind{event.AppSubmitted, event.AttemptStarted, event.ContainerStarted}, e.Kind)
	if _, ownerOpen := l[owner]; open == starts || owner != "" && !ownerOpen {
		return fmt.Errorf("%q of %s is out of order", e.Kind, id)
	}
	l[id] = e
	if slices.Contains([]event.Kind{event.AppEnded, event.AttemptEnded, event.ContainerEnded}, e.Kind) {
		delete(l, id)
	}
	return nil
}

// readEvents checks that a term's events come in order, and alone tell what runs.
func (s *simulation) readEvents() error {
	if s.told == nil {
		s.told = eventLog{}
	}
	for _, effects := range s.effects {
		for _, e := range effects.Events {
			if err := s.told.add(e); err != nil {
				return err
			}
		}
	}
	running := 0
	for _, a := range s.apps {
		if running += len(a.containers); a.attempt != nil {
			running++
		}
	}
	for _, e := range s.told {
		if e.Record == nil {
			running--
		}
	}
	if running != 0 {
		return fmt.Errorf("the events leave out %d attempts or containers", running)
	}
	return nil
}
