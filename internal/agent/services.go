package agent

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"heddle/internal/agent/account"
	"heddle/internal/agent/javaaux"
	"heddle/internal/agent/node"
	"heddle/internal/agent/shuffle"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/site"
)

// startServices gives a node its auxiliary services.
func (a *Agent) startServices(config *node.Config) (err error) {
	settings := config.Settings
	service := shuffle.New(func(app yarnid.App, path string) (*os.File, error) { return a.node.OpenAppFile(app, path) }, config.Log)
	for _, name := range settings.Shuffle {
		a.shuffle, config.Services[name] = service, builtinShuffle{service, port(a.ports.shuffle)}
	}
	if settings.ShuffleTLS && a.shuffle != nil {
		secure, err := a.options.Security.ServerTLS()
		if err != nil {
			return err
		}
		a.ports.shuffle = tls.NewListener(a.ports.shuffle, secure)
	}
	if len(settings.Java.Services) == 0 {
		return nil
	}
	if config.ServiceAccount, err = helperAccount(config); err != nil {
		return err
	}
	confDir, err := filepath.Abs(settings.Site.ConfDir)
	if err != nil {
		return err
	}
	dir := filepath.Dir(settings.StateDir)
	a.helper, err = javaaux.Start(javaaux.Config{
		JavaServices: settings.Java, ConfDir: confDir, Dir: dir, Account: config.ServiceAccount, Log: config.Log,
		Overrides: map[string]string{
			"yarn.nodemanager.local-dirs": strings.Join(settings.LocalDirs, ","), "yarn.nodemanager.log-dirs": strings.Join(settings.LogDirs, ","),
			"yarn.nodemanager.recovery.enabled": "true", "yarn.nodemanager.recovery.dir": dir,
		},
	})
	if err != nil {
		return err
	}
	for _, s := range settings.Java.Services {
		config.Services[s.Name] = a.helper.Service(s.Name)
	}
	return nil
}

// helperAccount keeps the services, which anyone can reach, from running as root
// where the agent has to.
func helperAccount(config *node.Config) (*account.Account, error) {
	if !config.Settings.Users.Switch || os.Geteuid() != 0 {
		return nil, nil
	}
	named := config.Settings.Java.User
	found, err := account.Lookup(cmp.Or(named, "yarn"))
	switch {
	case err != nil && named != "":
		return nil, fmt.Errorf("%s: %w", site.HelperUserKey, err)
	case err != nil:
		config.Log.Warn("the Java auxiliary services will run as root, since there is no user yarn; name another in " + site.HelperUserKey)
	}
	return found, nil
}

func (a *Agent) stopServices() {
	if a.helper != nil {
		a.helper.Close()
	}
}

// builtinShuffle is MapReduce's shuffle as an auxiliary service.
type builtinShuffle struct {
	*shuffle.Service
	port int
}

func (s builtinShuffle) Metadata() []byte { return shuffle.Metadata(s.port) }

// Health has nothing to say: the agent watches the shuffle's server as it does its others.
func (builtinShuffle) Health() error { return nil }

func (s builtinShuffle) StartApp(_ context.Context, app yarnid.App, _ string, data []byte) error {
	return s.AddApp(app, data)
}

func (s builtinShuffle) StopApp(_ context.Context, app yarnid.App) { s.RemoveApp(app) }
func (builtinShuffle) StartContainer(context.Context, node.Grant)  {}
func (builtinShuffle) StopContainer(context.Context, node.Grant)   {}
