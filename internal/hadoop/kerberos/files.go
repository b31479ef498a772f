package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/keytab"
)

// Realm is the machine's Kerberos configuration.
type Realm struct{ config *config.Config }

func configPath() string { return cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf") }

// LoadRealm reads $KRB5_CONFIG, or else /etc/krb5.conf.
func LoadRealm() (Realm, error) {
	path := configPath()
	c, err := config.Load(path)
	// The library reports Kerberos 4 settings, and reads the rest all the same.
	if _, harmless := errors.AsType[config.UnsupportedDirective](err); err != nil && !harmless {
		return Realm{}, fmt.Errorf("Kerberos configuration %s (set KRB5_CONFIG to use another): %w", path, err)
	}
	return Realm{c}, nil
}

// Name returns the default realm.
func (r Realm) Name() string {
	if r.config == nil {
		return ""
	}
	return r.config.LibDefaults.DefaultRealm
}

// Qualify gives a principal the default realm, if it has none.
func (r Realm) Qualify(p Principal) Principal {
	p.Realm = cmp.Or(p.Realm, r.Name())
	return p
}

// contain turns a panic into an error. The library indexes its input without
// checking lengths, so whatever hands it bytes from outside defers this.
func contain(what string, err *error) {
	if recover() != nil {
		*err = fmt.Errorf("%s is malformed", what)
	}
}

func loadKeytab(path string) (_ *keytab.Keytab, err error) {
	defer contain("the keytab "+path, &err)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the keytab: %w", err)
	}
	keys := keytab.New()
	if keys.Unmarshal(data) != nil { // its errors quote the file, keys and all
		return nil, fmt.Errorf("%s is not a keytab", path)
	}
	return keys, nil
}

// FindInKeytab returns the principal of a keytab that matches want, trying each
// of hosts in place of HostPlaceholder. With no hosts, any will do.
func FindInKeytab(path string, want Principal, hosts []string) (Principal, error) {
	keys, err := loadKeytab(path)
	if err != nil {
		return Principal{}, err
	}
	var held []string
	for _, entry := range keys.Entries {
		p, err := ParsePrincipal(entry.Principal.String())
		if err == nil && want.Covers(p) && (p == want || len(hosts) == 0 || slices.Contains(hosts, p.Host)) {
			return p, nil
		}
		held = append(held, entry.Principal.String())
	}
	slices.Sort(held)
	if want.Host == HostPlaceholder && len(hosts) > 0 {
		want.Host = hosts[0]
	}
	return Principal{}, fmt.Errorf("the keytab %s has no key for %s; it holds %s", path, want, strings.Join(slices.Compact(held), ", "))
}
