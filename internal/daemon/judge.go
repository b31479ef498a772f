package daemon

import (
	"fmt"
	"slices"
	"strings"

	"heddle/internal/agent"
	"heddle/internal/auth/security"
	"heddle/internal/hadoop/conf"
	"heddle/internal/policy"
	"heddle/internal/site"
)

// maxWarnings is how many of a site's warnings a daemon spells out at a time.
const maxWarnings = 8

// Judge returns all that is amiss in a site for the given daemons on this machine,
// worst first. `heddle check` and start-up both rely on it, so whatever can stop a
// daemon and shows without starting one belongs here.
func Judge(s *site.Site, daemons ...site.Daemon) []site.Finding {
	var findings []site.Finding
	at := map[conf.Problem]int{}
	add := func(d site.Daemon, problem conf.Problem, effect site.Effect) {
		if problem = s.Locate(problem); problem.Severity == conf.Error {
			effect = site.Stops
		}
		i, known := at[problem]
		if !known {
			i, at[problem] = len(findings), len(findings)
			findings = append(findings, site.Finding{Problem: problem, Effect: effect})
		}
		if !slices.Contains(findings[i].Daemons, d) {
			findings[i].Daemons = append(findings[i].Daemons, d)
		}
	}
	unhonoured := s.Unhonoured()
	for _, d := range daemons {
		for _, problem := range problemsOf(s, d) {
			add(d, problem, site.Differs)
		}
		for _, f := range unhonoured {
			if slices.Contains(f.Daemons, d) {
				add(d, f.Problem, f.Effect)
			}
		}
	}
	slices.SortStableFunc(findings, site.WorstFirst)
	return findings
}

func problemsOf(s *site.Site, d site.Daemon) conf.Problems {
	role, own := security.Agent, agentProblems
	if d == site.ManagerDaemon {
		role, own = security.Manager, managerProblems
	}
	settings, problems := s.Security()
	_, hdfs := s.DFS(security.Simple(""))
	files := slices.DeleteFunc(slices.Clone(s.Warnings), func(p conf.Problem) bool { return site.Reader(p.Key) != d })
	return slices.Concat(own(s), problems, security.Verify(settings, role), hdfs, conf.ProblemsOf(checkDataDir(s)), files)
}

func managerProblems(s *site.Site) conf.Problems {
	_, problems := s.Policy()
	settings, more := readManagerSettings(s)
	_, tlsErr := settings.store.TLS()
	_, hostsErr := s.ReadHosts()
	self, selfErr := s.Self()
	problems = slices.Concat(problems, PolicyProblems(s).Only(conf.Error), more, conf.ProblemsOf(tlsErr, hostsErr, selfErr))
	for _, endpoint := range self.Endpoints(s.HTTPS) {
		if _, err := s.Resolve(endpoint.Key, *endpoint.Address, s.ManagerBindHost()); err != nil && selfErr == nil {
			return append(problems, conf.ProblemsOf(err)...) // its other addresses would only repeat this
		}
	}
	return problems
}

// PolicyProblems validates the policy file. A manager logs the warnings itself, of the policy that it takes.
func PolicyProblems(s *site.Site) conf.Problems {
	document, problems := s.Policy()
	if problems.HasErrors() {
		return nil
	}
	_, problems = policy.Load(document, s.PolicySite())
	return problems
}

func agentProblems(s *site.Site) conf.Problems {
	settings, problems := s.Agent()
	return append(problems, agent.Verify(settings)...)
}

// admit refuses a site with everything that stops the daemons, or else logs what they should know of it.
func (l Logs) admit(s *site.Site, daemons ...site.Daemon) error {
	by := map[site.Effect]conf.Problems{}
	for _, f := range Judge(s, daemons...) {
		by[f.Effect] = append(by[f.Effect], f.Problem)
	}
	// Only the store can tell whether an invalid policy file matters, since an edited version stays in force over it.
	if stops := len(by[site.Stops]); stops > 0 && (daemons[0] != site.ManagerDaemon || stops > len(PolicyProblems(s).Only(conf.Error).Sorted())) {
		return by[site.Stops]
	}
	l.warn(append(by[site.Lost], by[site.Differs]...))
	switch unread := by[site.NoEffect]; {
	case len(unread) == 1:
		l.warn(unread)
	case len(unread) > 1:
		var keys []string
		for _, p := range unread {
			keys = append(keys, p.Key)
		}
		l.Log.Warn(fmt.Sprintf("%d keys have no effect: %s", len(keys), strings.Join(keys, ", ")))
	}
	if n := len(by[site.Harmless]); n > 0 {
		l.Log.Info("some keys belong to other programs or only tune Hadoop; `heddle check --verbose` lists them", "count", n)
	}
	return nil
}

func (l Logs) warn(problems conf.Problems) {
	warnings := problems.Only(conf.Warning)
	for _, problem := range warnings[:min(len(warnings), maxWarnings)] {
		problem.Severity = ""
		l.Log.Warn(problem.String())
	}
	if more := len(warnings) - maxWarnings; more > 0 {
		l.Log.Warn(fmt.Sprintf("and %d more; `heddle check --conf` with this folder lists them all", more))
	}
}
