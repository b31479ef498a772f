package manager

import "heddle/internal/manager/record"

func (m *Manager) termRecord() record.Record {
	return record.Encode(record.KindTerm, record.OnlyKey, record.Term{ClusterID: m.clusterID, Epoch: m.epoch})
}

// save stores an application as it will be when the write's turn comes.
func (m *Manager) save(a *app, done func(error)) {
	a.touch()
	a.books.saved = m.now
	m.remember(func() []record.Record {
		key := a.id.String()
		stored := a.App
		stored.Waited = m.waited(a)
		records := []record.Record{record.Encode(record.KindApp, key, &stored)}
		if a.End != nil {
			records = append(records, record.Record{Kind: record.KindLaunch, Key: key})
		}
		return records
	}, done)
}

// saveThen is save for a step that must follow the write.
func (m *Manager) saveThen(a *app, stored func()) {
	m.save(a, func(err error) {
		if err == nil {
			stored()
		}
	})
}
