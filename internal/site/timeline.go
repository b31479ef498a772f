package site

import (
	"strconv"
	"strings"

	"heddle/internal/hadoop/conf"
)

// Timeline says how to reach the site's timeline server.
type Timeline struct {
	// Enabled says that there is one, of version 1 or 1.5. Publish says that it is told of applications.
	Enabled, Publish bool
	AllContainers    bool // and not only those of ApplicationMasters
	Scheme, Address  string
	// Simple says that it takes a user's name, even on a cluster with Kerberos.
	Simple bool
}

// Timeline returns the settings of the timeline server.
func (s *Site) Timeline() (Timeline, conf.Problems) { return section(s, readTimeline) }

func readTimeline(s *Site, r *conf.Reader) Timeline {
	const prefix = "yarn.timeline-service."
	t := Timeline{
		Enabled:       r.Bool(prefix+"enabled", false),
		Publish:       r.Bool("yarn.system-metrics-publisher.enabled", r.Bool(managerPrefix+"system-metrics-publisher.enabled", false)),
		AllContainers: r.Bool(prefix+"generic-application-history.save-non-am-container-meta-info", true),
		Scheme:        s.WebURL(""),
		Simple:        r.String(prefix+"http-authentication.type", "simple") == "simple",
	}
	host, key, port := r.String(prefix+"hostname", loopback), prefix+"webapp.address", 8188
	if s.HTTPS {
		key, port = prefix+"webapp.https.address", 8190
	}
	versionKey := prefix + "versions"
	if r.String(versionKey, "") == "" {
		versionKey = prefix + "version"
	}
	var first, second bool
	for _, text := range r.Strings(versionKey, "1.0") {
		version, _ := strconv.ParseFloat(strings.TrimRight(text, "fF"), 64)
		first, second = first || version < 2, second || version >= 2
	}
	if t.Enabled && second {
		r.Warnf(versionKey, "nothing is published to version 2 of the timeline service, so its reader learns of no new application; run a server of version 1.5 for their history")
	}
	t.Enabled = t.Enabled && first
	if t.Publish = t.Publish && t.Enabled; t.Enabled || !r.Has(key) {
		t.Address = ReadAddress(r, key, strings.Replace(host, "0.0.0.0", loopback, 1), port)
	}
	return t
}
