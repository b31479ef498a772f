package site

import (
	"heddle/internal/auth"
	"heddle/internal/hadoop/conf"
)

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
}

// API returns the settings of the manager's APIs.
func (s *Site) API() (API, conf.Problems) { return section(s, readAPI) }

func readAPI(_ *Site, r *conf.Reader) API {
	return API{
		AllowedHosts: r.Strings("heddle.http.allowed-hosts"), Groups: auth.ReadGroupOptions(r),
		Restrictions: Restrictions{
			NoRESTSubmission: !r.Bool("yarn.webapp.enable-rest-app-submissions", true),
			NoPageActions:    !r.Bool("yarn.resourcemanager.webapp.ui-actions.enabled", true),
			ListViewableOnly: r.Bool("yarn.webapp.filter-entity-list-by-user", false),
		},
	}
}
