package agent

import (
	"heddle/internal/agent/javaaux"
	"heddle/internal/agent/logs"
	"heddle/internal/agent/node"
	"heddle/internal/hadoop/conf"
	"heddle/internal/site"
)

// Verify returns what would stop an agent with these settings, as far as that
// shows without changing anything on the machine.
func Verify(settings site.Agent) conf.Problems {
	_, problems := javaaux.Find(settings.Java)
	_, err := settings.Site.Resolve(site.AgentAddressKey, settings.Address, settings.BindHost)
	if err == nil {
		_, err = settings.Site.Resolve(settings.WebAddressKey, settings.WebAddress, settings.BindHost)
	}
	problems = append(problems, conf.ProblemsOf(err, node.CheckPrograms(settings))...)
	if _, err := logs.Formats(settings.Logs); settings.Logs.Aggregate {
		problems = append(problems, conf.ProblemsOf(err)...)
	}
	if security, _ := settings.Site.Security(); settings.ShuffleTLS && len(settings.Shuffle) > 0 {
		_, err := security.Web.ServerTLS()
		problems = append(problems, conf.ProblemsOf(err)...)
	}
	return problems
}
