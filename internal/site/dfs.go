package site

import (
	"math"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"heddle/internal/auth/security"
	"heddle/internal/hadoop/conf"
	"heddle/internal/hadoop/dfs"
	"heddle/internal/hadoop/sasl"
)

// HDFSFile is the name of the file that describes HDFS.
const HDFSFile = "hdfs-site.xml"

// DFS returns the way to the site's HDFS for the process that sec authenticates.
func (s *Site) DFS(sec *security.Provider) (*dfs.Connector, conf.Problems) {
	r := s.withFile(HDFSFile)
	c := &dfs.Connector{
		Default:         *readDefaultFS(r),
		NameNodes:       readNameServices(r),
		Failover:        readFailover(r, "dfs.client.failover."),
		WebFailover:     readFailover(r, "dfs.http.client.failover."),
		DataNodesByName: r.Bool("dfs.client.use.datanode.hostname", false),
		Login:           sec.LoginTo(security.ReadServer(r, "dfs.namenode.kerberos.principal")),
		Transport:       sec.Transport(),
		PlainTransport:  sec.PlainTransport(),
	}
	if key := "dfs.data.transfer.protection"; r.String(key, "") != "" {
		c.DataProtection = slices.Max(conf.Get(r, key, nil, sasl.ParseProtections).Levels()).String()
	}
	return c, r.Problems().Sorted()
}

// readDefaultFS also takes the key's older name, and the older form HOST:PORT, as Hadoop does.
func readDefaultFS(r *conf.Reader) *url.URL {
	parse := func(text string) (*url.URL, error) {
		if text == "local" {
			text = "file:///"
		} else if !strings.Contains(text, "/") {
			text = "hdfs://" + text
		}
		return url.Parse(text)
	}
	return conf.Get(r, "fs.defaultFS", conf.Get(r, "fs.default.name", &url.URL{}, parse), parse)
}

func readFailover(r *conf.Reader, prefix string) dfs.Failover {
	return dfs.Failover{
		Max:       r.IntIn(prefix+"max.attempts", 15, 0, math.MaxInt32),
		SleepBase: r.Duration(prefix+"sleep.base.millis", 500*time.Millisecond, time.Millisecond),
		SleepMax:  r.Duration(prefix+"sleep.max.millis", 15*time.Second, time.Millisecond),
	}
}

func readNameServices(r *conf.Reader) map[string][]string {
	nameNodes := map[string][]string{}
	for _, service := range r.Strings("dfs.nameservices") {
		for _, id := range r.Strings("dfs.ha.namenodes." + service) {
			for scheme, kind := range map[string]string{"hdfs": "rpc", "webhdfs": "http", "swebhdfs": "https"} {
				if address := r.String("dfs.namenode."+kind+"-address."+service+"."+id, ""); address != "" {
					nameNodes[scheme+"://"+service] = append(nameNodes[scheme+"://"+service], address)
				}
			}
		}
	}
	return nameNodes
}

// withFile returns a reader of the site's settings with one more file, if it
// exists, laid over them.
func (s *Site) withFile(name string) *conf.Reader {
	merged := s.Config.Clone()
	var problems conf.Problems
	if path := filepath.Join(s.ConfDir, name); !s.Builtin() && exists(path) {
		file, found := conf.Load(path)
		problems = append(found, merged.Merge(file)...)
	}
	r := conf.NewReader(merged)
	r.Report(problems...)
	return r
}
