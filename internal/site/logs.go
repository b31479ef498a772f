package site

import (
	"cmp"
	"strings"
	"time"

	"heddle/internal/hadoop/conf"
)

// Logs says what becomes of applications' logs.
type Logs struct {
	Retain    time.Duration // on the node, if they are not aggregated
	Aggregate bool
	Compress  bool
	// Formats are all read, and the first is written.
	Formats   []LogFormat
	DefaultFS string
	// OlderLayout writes where Hadoop did before 3.3, for clients that look nowhere else.
	OlderLayout bool

	RollEvery time.Duration // 0 unless logs may be aggregated while their application runs
	KeepParts int           // of an application on one node, in the TFile format

	RetainAggregated time.Duration // 0 is for ever
	ExpireEvery      time.Duration
}

// LogFormat is one of yarn.log-aggregation.file-formats.
type LogFormat struct {
	Indexed bool
	Dir     string // a path on the default file system, or a URL
	DirKey  string
	Suffix  string
}

// Logs returns the settings of logs.
func (s *Site) Logs() (Logs, conf.Problems) { return section(s, readLogs) }

func readLogs(_ *Site, r *conf.Reader) Logs {
	const own, common = agentPrefix + "log-aggregation.", "yarn.log-aggregation."
	codec := r.Enum(own+"compression-type", "none", "none", "gz", "lzo")
	if codec == "lzo" {
		r.Warnf(own+"compression-type", "logs are compressed with gz, and heddle cannot show those that Hadoop wrote with lzo; set this to gz")
	}
	l := Logs{
		Retain:           r.Duration(agentPrefix+"log.retain-seconds", 3*time.Hour, time.Second),
		Aggregate:        r.Bool("yarn.log-aggregation-enable", false),
		Compress:         codec != "none",
		Formats:          readLogFormats(r),
		DefaultFS:        cmp.Or(readDefaultFS(r).String(), "file:///"),
		OlderLayout:      !r.Bool("heddle.agent.bucketed-logs", true),
		KeepParts:        cmp.Or(max(r.Int(own+"num-log-files-per-app", 0), 0), 30),
		RetainAggregated: max(r.Duration(common+"retain-seconds", 0, time.Second), 0),
	}
	l.ExpireEvery = cmp.Or(max(r.Duration(common+"retain-check-interval-seconds", 0, time.Second), 0), l.RetainAggregated/10)
	least := r.Duration(own+"roll-monitoring-interval-seconds.min", time.Hour, time.Second)
	if r.Bool(own+"debug-enabled", false) {
		least = 0
	}
	if every := r.Duration(own+"roll-monitoring-interval-seconds", 0, time.Second); every > 0 {
		l.RollEvery = max(every, least)
	}
	return l
}

func readLogFormats(r *conf.Reader) (formats []LogFormat) {
	const prefix, dirKey = "yarn.log-aggregation.", agentPrefix + "remote-app-log-dir"
	dir, suffix := r.String(dirKey, "/tmp/logs"), r.String(dirKey+"-suffix", "logs")
	add := func(name string, indexed bool) {
		f := LogFormat{Indexed: indexed, Dir: dir, DirKey: dirKey, Suffix: cmp.Or(r.String(prefix+name+".remote-app-log-dir-suffix", ""), suffix+"-"+strings.ToLower(name))}
		if key := prefix + name + ".remote-app-log-dir"; r.String(key, "") != "" {
			f.Dir, f.DirKey = r.String(key, ""), key
		}
		formats = append(formats, f)
	}
	for _, name := range r.Strings(prefix+"file-formats", "TFile") {
		key := prefix + "file-controller." + name + ".class"
		switch class := r.String(key, ""); {
		case strings.HasSuffix(class, ".LogAggregationTFileController"), class == "" && name == "TFile":
			add(name, false)
		case strings.HasSuffix(class, ".LogAggregationIndexedFileController"):
			add(name, true)
		default:
			r.Warnf(prefix+"file-formats", "%s is passed over, since %s names neither of Hadoop's own classes, for TFile and for the indexed format", name, key)
		}
	}
	if len(formats) == 0 {
		add("TFile", false)
	}
	return formats
}
