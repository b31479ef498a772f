package site

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"heddle/internal/auth/security"
	"heddle/internal/hadoop/conf"
	"heddle/internal/hadoop/yarnpb"
)

func securityOf(t *testing.T, files map[string]map[string]string) (security.Settings, error) {
	t.Helper()
	dir := t.TempDir()
	for name, properties := range files {
		if err := os.WriteFile(filepath.Join(dir, name), conf.FromMap(properties).XML(), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s, err := Load(Options{ConfDir: dir})
	if err != nil {
		return security.Settings{}, err
	}
	settings, problems := s.Security()
	return settings, problems.Err()
}

func TestSecurityThatCannotBeHonouredStopsADaemon(t *testing.T) {
	for key, value := range map[string]string{
		"hadoop.security.authentication":                "ldap",
		"hadoop.security.authorization":                 "yes",
		"hadoop.rpc.protection":                         "secret",
		"hadoop.security.auth_to_local":                 "RULE:[1:$2]",
		"hadoop.http.authentication.type":               "kerberos",
		"hadoop.http.filter.initializers":               "org.apache.hadoop.http.lib.StaticUserWebFilter, com.example.SSO",
		"hadoop.security.saslproperties.resolver.class": "org.apache.hadoop.security.WhitelistBasedResolver",
		"yarn.authorization-provider":                   "org.apache.ranger.authorization.yarn.authorizer.RangerYarnAuthorizer",
		"yarn.http.policy":                              "HTTPS_ONLY",
	} {
		settings, err := securityOf(t, map[string]map[string]string{"core-site.xml": {key: value}})
		if err == nil {
			if _, err := security.New(settings, security.Client); err != nil {
				t.Errorf("%s=%s stops a client: %v", key, value, err)
			}
			_, err = security.New(settings, security.Manager)
		}
		if err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s=%s gave %v; want a refusal that names the key", key, value, err)
		}
	}
}

func TestServiceACLsAndProxies(t *testing.T) {
	settings, err := securityOf(t, map[string]map[string]string{
		"core-site.xml": {"hadoop.security.authorization": " TRUE ", "hadoop.proxyuser.a.b.groups": "x, y", "hadoop.proxyuser.a.b.hosts": "*"},
		ServicePolicyFile: {
			"security.service.authorization.default.acl": "ann", "security.resourcemanager-administration.protocol.acl": " ops",
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	services, proxy := settings.Access.Services, settings.Access.Proxies["a.b"]
	if admin, client := services[yarnpb.AdminProtocol].Allowed.String(), services[yarnpb.ClientProtocol].Allowed.String(); admin != " ops" || client != "ann " {
		t.Errorf("the ACLs are %q and %q", admin, client)
	}
	if proxy.For.String() != " x,y" || len(proxy.From) != 1 {
		t.Errorf("the proxy is %+v", proxy)
	}
}
