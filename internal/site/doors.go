package site

import (
	"heddle/internal/auth"
	"heddle/internal/hadoop/conf"
)

// Doors holds what the manager's doors need to know of their callers.
type Doors struct {
	// AllowedHosts are further names that the web server answers to.
	AllowedHosts []string
	Groups       auth.GroupOptions
}

// Doors returns the settings of the manager's doors.
func (s *Site) Doors() (Doors, conf.Problems) { return section(s, readDoors) }

func readDoors(_ *Site, r *conf.Reader) Doors {
	return Doors{AllowedHosts: r.Strings("heddle.http.allowed-hosts"), Groups: auth.ReadGroupOptions(r)}
}
