package loop

import (
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager"
)

// MasterLaunched reports the outcome of Masters.Launch. An error fails the attempt.
func (l *Loop) MasterLaunched(attempt yarnid.Attempt, failure error) error {
	return l.do(l.beats, func(m *manager.Manager) { m.MasterLaunched(attempt, failure) })
}

// MasterLaunchDelayed reports a failure that Masters will retry, for explain.
func (l *Loop) MasterLaunchDelayed(attempt yarnid.Attempt, failure error) error {
	return l.do(l.beats, func(m *manager.Manager) { m.MasterLaunchDelayed(attempt, failure) })
}

// AttemptSecret returns an attempt's key for client-to-master tokens. It fails
// with manager.ErrAttemptNotFound once the attempt is over, when its AMRM token
// must be refused too.
func (l *Loop) AttemptSecret(attempt yarnid.Attempt) ([]byte, error) {
	return ask(l, l.beats, func(m *manager.Manager) ([]byte, error) { return m.AttemptSecret(attempt) })
}

// RegisterMaster serves registerApplicationMaster.
func (l *Loop) RegisterMaster(r manager.Registration) (*manager.Registered, error) {
	return ask(l, l.beats, func(m *manager.Manager) (*manager.Registered, error) { return m.RegisterMaster(r) })
}

// FinishMaster serves finishApplicationMaster. It returns once the outcome is
// stored. After manager.ErrStore, tell the master that it is not unregistered
// yet, and it will call again.
func (l *Loop) FinishMaster(f manager.Finish) error {
	return l.await(l.beats, func(m *manager.Manager, reply manager.Reply) { m.FinishMaster(f, reply) })
}
