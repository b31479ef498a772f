package daemon

import (
	"context"
	"slices"

	"heddle/internal/agent"
	"heddle/internal/auth/security"
	"heddle/internal/site"
)

// RunAgent runs this node's agent until ctx ends.
func RunAgent(ctx context.Context, s *site.Site, logs Logs) error {
	if err := checkDataDir(s); err != nil {
		return err
	}
	settings, problems := s.Agent()
	securitySettings, more := s.Security()
	problems = append(problems, more...).Sorted()
	if err := problems.Err(); err != nil {
		return err
	}
	logs.warn(slices.Concat(s.Warnings, problems, s.Unhonoured()))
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
