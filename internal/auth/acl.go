// Package auth says who belongs where: users' groups, and access control lists.
package auth

import (
	"slices"
	"strings"
)

// ACL is one of Hadoop's access control lists. The zero value admits nobody.
type ACL struct {
	// All admits everybody; Users and Groups are then empty.
	All           bool
	Users, Groups []string
}

// ParseACL reads "user1,user2 group1,group2". The first space ends the users,
// so " " is nobody and " ops" is a group. A "*" for either part is everybody.
func ParseACL(text string) ACL {
	users, groups, _ := strings.Cut(text, " ")
	if strings.TrimSpace(users) == "*" || strings.TrimSpace(groups) == "*" {
		return ACL{All: true}
	}
	return ACL{Users: aclNames(users), Groups: aclNames(groups)}
}

func aclNames(list string) []string {
	var names []string
	for name := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == '\n' }) {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// Allows reports whether the list names the user or one of their groups.
func (a ACL) Allows(user string, groups []string) bool {
	return a.All || slices.Contains(a.Users, user) ||
		slices.ContainsFunc(a.Groups, func(g string) bool { return slices.Contains(groups, g) })
}

// AllowsProxy reports whether the list has "~realUser", which admits every user
// on whose behalf realUser acts.
func (a ACL) AllowsProxy(realUser string) bool {
	return realUser != "" && slices.Contains(a.Users, "~"+realUser)
}

// String returns the list in the form that ParseACL reads.
func (a ACL) String() string {
	if a.All {
		return "*"
	}
	return strings.Join(a.Users, ",") + " " + strings.Join(a.Groups, ",")
}
