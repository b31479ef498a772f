package daemon

import (
	"os"
	"path/filepath"
	"strings"

	"heddle/internal/manager/loop"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

// Cluster describes what Up has started.
type Cluster struct {
	URL   string
	Nodes int
	// Total is what the nodes offer, for people.
	Total string
	// ConfDir is the folder that clients should use. OwnPorts says that no other
	// will do, because ports were left for the system to choose.
	ConfDir  string
	OwnPorts bool
}

func (m *Manager) describe(nodes int) (Cluster, error) {
	c := Cluster{URL: m.URL(), Nodes: nodes, ConfDir: m.site.ConfDir, OwnPorts: m.Addresses != m.site.Managers[0]}
	l := m.activeLoop()
	if l == nil {
		return c, loop.ErrStopped
	}
	cluster, err := l.Cluster()
	if err != nil {
		return c, err
	}
	var total view.Resources
	for _, partition := range cluster.Partitions {
		total = total.Add(partition.Total)
	}
	c.Total = total.String()
	if m.site.Builtin() || c.OwnPorts {
		c.ConfDir = filepath.Join(m.site.DataDir, "client-conf")
		return c, m.writeClientConf(c.ConfDir)
	}
	c.ConfDir, err = filepath.Abs(c.ConfDir)
	return c, err
}

// writeClientConf gives Hadoop's clients, which need a folder, one that leads here.
func (m *Manager) writeClientConf(dir string) error {
	settings := m.site.Config.Clone()
	for _, endpoint := range m.Addresses.Endpoints(m.site.HTTPS) {
		settings.Set(endpoint.Key, *endpoint.Address)
	}
	if extra := m.site.Types.Names()[len(resource.Basic()):]; len(extra) > 0 {
		settings.Set("yarn.resource-types", strings.Join(extra, ","))
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "yarn-site.xml"), settings.XML(), 0o600)
}
