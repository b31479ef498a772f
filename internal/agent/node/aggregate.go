package node

import (
	"context"
	"time"

	"heddle/internal/agent/logs"
	"heddle/internal/hadoop/yarnid"
)

// Aggregation is the result of copying an application's logs off the node.
type Aggregation struct {
	Done  bool   `json:"done"` // and not only a part, of an application that runs
	Error string `json:"error,omitempty"`
}

// upload describes an application's logs as they are to be aggregated now.
func (n *Node) upload(a App) logs.Upload {
	upload := logs.Upload{
		App: logs.App{ID: a.ID, Owner: a.User, Account: a.Account}, ViewACL: a.ViewACL, ModifyACL: a.ModifyACL,
		Credentials: a.Credentials(), Final: logs.Patterns{Include: a.LogInclude, Exclude: a.LogExclude},
	}
	if n.Settings.Logs.RollEvery > 0 {
		upload.Rolled = logs.Patterns{Include: a.RolledInclude, Exclude: a.RolledExclude}
	}
	return upload
}

// aggregate uploads all that is left of an application's logs.
func (n *Node) aggregate(ctx context.Context, a *app) Aggregation {
	if n.Aggregate == nil {
		return Aggregation{}
	}
	a.uploading.Lock()
	defer a.uploading.Unlock()
	if err := n.Aggregate(ctx, n.Logs, n.upload(n.describe(a))); err != nil {
		n.warn(err, "aggregate the logs", a.ID)
		return Aggregation{Done: true, Error: err.Error()}
	}
	return Aggregation{Done: true}
}

// rollLogs uploads parts of the logs of the applications that ask for it, until the node closes.
func (n *Node) rollLogs() {
	ticker := time.NewTicker(n.Settings.Logs.RollEvery)
	defer ticker.Stop()
	for {
		select {
		case <-n.ctx.Done():
			return
		case <-ticker.C:
		}
		n.mu.Lock()
		for _, a := range n.apps {
			if a.Finished == 0 && a.RolledInclude != "" {
				n.background(func() { n.roll(a) })
			}
		}
		n.mu.Unlock()
	}
}

func (n *Node) roll(a *app) {
	if !a.uploading.TryLock() { // the last part is still on its way
		return
	}
	defer a.uploading.Unlock()
	upload := n.upload(n.describe(a))
	upload.Ended = map[yarnid.Container]bool{}
	for _, id := range n.Logs.Containers(a.ID) {
		status, err := n.Status(id)
		upload.Ended[id] = err != nil || status.End != nil
	}
	err := n.Aggregate(n.ctx, n.Logs, upload)
	n.warn(err, "aggregate a part of the logs", a.ID)

	n.mu.Lock()
	defer n.mu.Unlock()
	if report := a.App; report.Finished == 0 {
		if err != nil {
			report.Aggregation.Error = err.Error()
		}
		n.aggregated = append(n.aggregated, report)
	}
}

// TakeAggregated returns the applications of which an upload has ended since the last call.
func (n *Node) TakeAggregated() (apps []App) {
	n.mu.Lock()
	defer n.mu.Unlock()
	apps, n.aggregated = n.aggregated, nil
	return apps
}
