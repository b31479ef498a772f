package site

import (
	"slices"
	"strings"

	"heddle/internal/auth"
	"heddle/internal/hadoop/conf"
)

// MethodsKey sets Restrictions.Methods.
const MethodsKey = managerPrefix + "webapp.methods-allowed"

// API holds what the manager's APIs need to know of their callers.
type API struct {
	// AllowedHosts are further names that the web server answers to.
	AllowedHosts []string
	Groups       auth.GroupOptions
	Restrictions
}

// Restrictions close parts of the manager's APIs. The zero value closes none.
type Restrictions struct {
	NoRESTSubmission bool
	// NoPageActions leaves the web UI without kill, plan and apply.
	NoPageActions bool
	// ListViewableOnly drops from lists the applications that a caller may not view.
	ListViewableOnly bool
	// Methods, unless it is empty, has the only HTTP methods that are answered.
	Methods []string
}

// API returns the settings of the manager's APIs.
func (s *Site) API() (API, conf.Problems) { return section(s, readAPI) }

func readAPI(_ *Site, r *conf.Reader) API {
	// Dataproc's Hadoop has this key, and its images set it to keep anonymous callers from submitting.
	methods := conf.SplitList(strings.ToUpper(r.String(MethodsKey, "")))
	if slices.Contains(methods, "ALL") {
		methods = nil
	}
	// The key's name before Hadoop 3.2, which Ambari still writes.
	perUser := r.Bool(managerPrefix+"display.per-user-apps", false)
	return API{
		AllowedHosts: r.Strings("heddle.http.allowed-hosts"), Groups: auth.ReadGroupOptions(r),
		Restrictions: Restrictions{
			NoRESTSubmission: !r.Bool("yarn.webapp.enable-rest-app-submissions", true),
			NoPageActions:    !r.Bool("yarn.resourcemanager.webapp.ui-actions.enabled", true),
			ListViewableOnly: r.Bool("yarn.webapp.filter-entity-list-by-user", perUser),
			Methods:          methods,
		},
	}
}
