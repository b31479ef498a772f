package daemon

import (
	"context"

	"heddle/internal/agent"
	"heddle/internal/auth/security"
	"heddle/internal/site"
)

// RunAgent runs this node's agent until ctx ends.
func RunAgent(ctx context.Context, s *site.Site, logs Logs) error {
	if err := logs.admit(s, site.AgentDaemon); err != nil {
		return err
	}
	settings, _ := s.Agent() // admit has reported the problems of both
	securitySettings, _ := s.Security()
	provider, err := security.New(securitySettings, security.Agent)
	if err != nil {
		return err
	}
	defer provider.Close()
	a, err := agent.New(settings, agent.Options{Log: logs.Log, Security: provider})
	if err != nil {
		return err
	}
	return a.Run(ctx)
}
