package daemon

import (
	"context"
	"time"

	"heddle/internal/ledger"
)

// openLedger starts the ledger's writer, which outlasts each term so that a backlog can still be written.
func (m *Manager) openLedger() (closeLedger func(), err error) {
	config := m.settings.store.Ledger
	if !config.Enabled {
		return func() {}, nil
	}
	if m.site.HA && config.URL == "" {
		m.Log.Info("this manager's ledger has only the times when it leads; set heddle.ledger.url for one that the managers share")
	}
	if m.ledger, err = ledger.Open(config, m.Log); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		m.ledger.Run(ctx)
	}()
	return func() {
		cancel()
		select {
		case <-closed:
		case <-time.After(time.Second): // a database that hangs must not keep the process alive
		}
	}, nil
}
