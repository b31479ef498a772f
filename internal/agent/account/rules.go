package account

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Rules say whom containers run as. The zero value runs them as the agent's own user.
type Rules struct {
	Switch    bool           // Hadoop's Linux container executor is configured
	LocalUser string         // if set, everybody's containers run as this user
	Pattern   *regexp.Regexp // if set, submitters' names must match
	Banned    []string
	MinUID    int
	Allowed   []string // system users who may run containers although below MinUID
}

// Resolve returns the account for the containers of an application's submitter.
func (r Rules) Resolve(submitter string) (*Account, error) {
	if err := CheckName(submitter); err != nil {
		return nil, err
	}
	if !r.Switch {
		return nil, nil
	}
	if r.Pattern != nil && !r.Pattern.MatchString(submitter) {
		return nil, fmt.Errorf("Invalid user name '%s', it must match '%s' (yarn.nodemanager.linux-container-executor.nonsecure-mode.user-pattern)", submitter, r.Pattern)
	}
	name := submitter
	if r.LocalUser != "" {
		name = r.LocalUser
	}
	found, err := Lookup(name)
	if err != nil {
		return nil, err
	}
	if err := r.permit(found); err != nil {
		return nil, err
	}
	return found, nil
}

func (r Rules) permit(a *Account) error {
	switch {
	case a.UID == 0:
		return fmt.Errorf("Running as root is not allowed: user %s has id 0", a.Name)
	case slices.Contains(r.Banned, a.Name):
		return fmt.Errorf("Requested user %s is banned by banned.users in container-executor.cfg", a.Name)
	case int(a.UID) < r.MinUID && !slices.Contains(r.Allowed, a.Name):
		return fmt.Errorf("Requested user %s has id %d, which is below the minimum allowed %d; change min.user.id or allowed.system.users in container-executor.cfg", a.Name, a.UID, r.MinUID)
	}
	return nil
}

// CheckName refuses a user name that cannot serve as the name of a folder.
func CheckName(name string) error {
	unfit := func(r rune) bool { return r == '/' || r == ',' || unicode.IsControl(r) }
	if name == "" || name == "." || name == ".." || len(name) > 255 || strings.ContainsFunc(name, unfit) {
		return fmt.Errorf("the user name %q cannot name a folder on this node", name)
	}
	return nil
}
