package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/ledger"
	"heddle/internal/manager"
	"heddle/internal/manager/record"
	"heddle/internal/manager/view"
	"heddle/internal/usage"
)

var errNoLedger = refusal{manager.ErrConflict, errors.New("this manager keeps no ledger, since heddle.ledger.enabled is false")}

// SampleUsage is for the ledger.
func (l *Loop) SampleUsage() error {
	ids, err := read(l, (*manager.Manager).AppIDs)
	if err == nil && len(ids) > manager.ManyApps {
		err = inTurns(l, ids, (*manager.Manager).SampleApps)
	}
	return cmp.Or(err, l.do(l.requests, (*manager.Manager).SampleUsage))
}

// TakeUsage is for the ledger. What has been taken is returned even if the term
// ends meanwhile, but a leader that is already deposed must not claim its successor's time.
func (l *Loop) TakeUsage() (u *record.Usage, err error) {
	take := (*manager.Manager).TakeUsage
	if ids, _ := read(l, (*manager.Manager).AppIDs); len(ids) > manager.ManyApps { // after an error, the turn below fails too or does it all
		var s manager.Survey
		if err := inTurns(l, ids, func(m *manager.Manager, some []yarnid.App) { m.SurveyApps(&s, some) }); err != nil {
			return nil, err
		}
		s.Finish()
		take = func(m *manager.Manager) *record.Usage { return m.TakeSurveyed(&s) }
	}
	err = l.do(l.requests, func(m *manager.Manager) {
		if l.config.Store.Held() {
			u = take(m)
		}
	})
	if u != nil {
		return u, nil
	}
	return nil, cmp.Or(err, ErrStopped)
}

// ledgerErr returns why the ledger cannot be written, or nil.
func (l *Loop) ledgerErr() error {
	if l.config.Ledger == nil {
		return nil
	}
	return l.config.Ledger.Err()
}

// queuePath completes a queue's name. A queue that has gone is still in the ledger, under its path.
func (l *Loop) queuePath(name string) string {
	if p, _, err := l.Policy(); err == nil && name != "" {
		if q, err := p.Find(name); err == nil {
			return q.Path
		}
	}
	return name
}

// Usage reports the caller's own use, and that of the queues that the caller administers.
func (l *Loop) Usage(ctx context.Context, caller manager.Caller, q usage.Query) (*usage.Report, error) {
	if l.config.Ledger == nil {
		return nil, errNoLedger
	}
	access, err := l.Access(caller)
	if err != nil {
		return nil, err
	}
	p, _, err := l.Policy()
	if err != nil {
		return nil, err
	}
	q.Queue = l.queuePath(q.Queue)
	report, err := l.config.Ledger.Report(ctx, q, p.Types.Names(), access.MayViewUsage)
	switch {
	case errors.Is(err, ledger.ErrTooLarge):
		return nil, refusal{manager.ErrInvalid, err}
	case err == nil && q.Queue != "" && len(report.Rows) == 0:
		if _, err := p.Find(q.Queue); err != nil {
			return nil, refusal{manager.ErrNotFound, err}
		}
	}
	return report, err
}

// FindApp is AppFor that also looks in the ledger. Other reads then find the application too.
func (l *Loop) FindApp(caller manager.Caller, id yarnid.App) (*view.App, error) {
	app, err := l.AppFor(caller, id)
	if l.config.Ledger == nil || !errors.Is(err, manager.ErrAppNotFound) {
		return app, err
	}
	if recallErr := l.recall(id); recallErr != nil {
		// Still "not found", on which a client submits again after a failover.
		return nil, fmt.Errorf("%w, and %w", err, recallErr)
	}
	return l.AppFor(caller, id)
}

// FindViewable is ViewApp that also looks in the ledger.
func (l *Loop) FindViewable(caller manager.Caller, id yarnid.App) (*view.App, error) {
	if app, err := l.FindApp(caller, id); err != nil || !app.Outline {
		return app, err
	}
	return l.ViewApp(caller, id)
}

func (l *Loop) recall(id yarnid.App) error {
	if needed, err := read(l, func(m *manager.Manager) bool { return m.NeedsRecall(id) }); !needed {
		return err
	}
	if err := l.ledgerErr(); err != nil {
		return err
	}
	ended, err := l.config.Ledger.App(context.Background(), id)
	if ended == nil {
		return err
	}
	return l.do(l.requests, func(m *manager.Manager) { m.Recall(ended) })
}

// ForgottenApps returns the ledger's applications that match and that Apps no longer lists, as AppsFor would.
func (l *Loop) ForgottenApps(ctx context.Context, caller manager.Caller, search ledger.Search, viewableOnly bool) (apps []*view.App, err error) {
	access, err := l.Access(caller)
	if err != nil || l.config.Ledger == nil {
		return nil, err
	}
	search.Queue = l.queuePath(search.Queue)
	ended, err := l.config.Ledger.Apps(ctx, search)
	if err != nil {
		return nil, err
	}
	for some := range slices.Chunk(ended, itemsPerTurn) {
		views, err := read(l, func(m *manager.Manager) []*view.App { return m.EndedViews(some) })
		if err != nil {
			return nil, err
		}
		for _, app := range views {
			if app = access.Show(app); !viewableOnly || !app.Outline {
				apps = append(apps, app)
			}
		}
	}
	return apps, nil
}

// Samples returns the partitions' figures since a time, from this term and earlier ones.
func (l *Loop) Samples(ctx context.Context, since time.Time) ([]ledger.Sample, error) {
	if l.config.Ledger == nil {
		return nil, nil
	}
	return l.config.Ledger.Samples(ctx, since)
}
