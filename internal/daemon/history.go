package daemon

import (
	"context"
	"time"

	"heddle/internal/agent/logs"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/event"
	"heddle/internal/manager/loop"
	"heddle/internal/timeline"
)

// openTimeline prepares the client of the site's timeline server, if it has one.
func (m *Manager) openTimeline() {
	settings := m.settings.timeline
	if !settings.Enabled {
		return
	}
	m.timeline = &timeline.Publisher{Settings: settings, Transport: m.security.Transport(), WebURL: m.URL(), Log: m.Log}
	if settings.Simple {
		m.timeline.Transport = m.security.ByName().Transport()
	}
	if settings.Publish {
		m.published = event.NewBuffer(timeline.Backlog)
	}
}

// expireLogs removes aggregated logs that are past their retention, until ctx ends.
func (m *Manager) expireLogs(ctx context.Context, l *loop.Loop) {
	settings := m.settings.logs
	if !settings.Aggregate || settings.RetainAggregated == 0 {
		return
	}
	// A manager that restarts often must still get to it.
	for pause := min(settings.ExpireEvery, time.Minute); ; pause = settings.ExpireEvery {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		if err := m.expireLogsOnce(ctx, l); err != nil && ctx.Err() == nil {
			m.Log.Warn("cannot remove all the aggregated logs that are older than yarn.log-aggregation.retain-seconds", "error", err)
		}
	}
}

func (m *Manager) expireLogsOnce(ctx context.Context, l *loop.Loop) error {
	formats, err := logs.Formats(m.settings.logs)
	if err != nil {
		return err
	}
	apps, err := l.Apps()
	if err != nil {
		return err
	}
	running := map[yarnid.App]bool{}
	for _, app := range apps {
		running[app.ID] = !app.State.Final()
	}
	archive := logs.Archive{Formats: formats, DFS: m.hdfs}
	return archive.Expire(ctx, time.Now().Add(-m.settings.logs.RetainAggregated), func(app yarnid.App) bool { return running[app] })
}
