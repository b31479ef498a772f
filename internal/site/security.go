package site

import (
	"cmp"
	"net"
	"slices"
	"strings"
	"time"

	"heddle/internal/auth"
	"heddle/internal/auth/security"
	"heddle/internal/hadoop/conf"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/kerberos"
	"heddle/internal/hadoop/sasl"
	"heddle/internal/hadoop/yarnpb"
)

// ServicePolicyFile is the name of the file that says who may use each protocol.
const ServicePolicyFile = "hadoop-policy.xml"

// Security returns the settings of authentication, service ACLs and TLS.
func (s *Site) Security() (security.Settings, conf.Problems) { return section(s, readSecurity) }

func readSecurity(s *Site, r *conf.Reader) security.Settings {
	defaultRules, _ := kerberos.ParseRules("DEFAULT")
	settings := security.Settings{
		Kerberos:       s.kerberos,
		Manager:        readDaemon(r, "yarn.resourcemanager"),
		Agent:          readDaemon(r, "yarn.nodemanager"),
		Protection:     conf.Get(r, "hadoop.rpc.protection", nil, sasl.ParseProtections),
		Names:          conf.Get(r, "hadoop.security.auth_to_local", defaultRules, kerberos.ParseRules),
		AllowSimple:    r.Bool("ipc.client.fallback-to-simple-auth-allowed", false),
		ServicesByName: !r.Bool("hadoop.security.token.service.use_ip", true),
		Limits: ipc.Limits{
			Frame:       r.IntIn("ipc.maximum.data.length", ipc.DefaultFrameLimit, 1<<10, 1<<30),
			Connections: r.IntIn("ipc.server.max.connections", 0, 0, 1<<30),
			Calls:       r.IntIn("heddle.rpc.max-calls", ipc.DefaultCallLimit, 4, 1<<20),
		},
		Access:     security.Access{Services: s.readServiceACLs(r), Proxies: readProxies(r), Groups: auth.NewGroups(auth.ReadGroupOptions(r)).Of},
		Web:        s.readWebSecurity(r),
		Unhonoured: s.unhonouredSecurity(r),
	}
	s.readKeyStores(r, &settings.Web)
	settings.Names.KeepForeign = r.Enum("hadoop.security.auth_to_local.mechanism", "hadoop", "hadoop", "mit") == "mit"
	if s.kerberos && (!r.Bool("yarn.acl.enable", false) || auth.ParseACL(r.String("yarn.admin.acl", "*")).All) {
		r.Warnf("hadoop.security.authentication", "every user with a ticket is an administrator until yarn.acl.enable is true and yarn.admin.acl names some")
	}
	if self, err := s.Self(); err == nil && s.kerberos {
		settings.Manager.Host, _, _ = net.SplitHostPort(self.Client)
	}
	if host := r.String("yarn.nodemanager.hostname", ""); !net.ParseIP(host).IsUnspecified() {
		settings.Agent.Host = host
	}
	return settings
}

// strictBool refuses a misspelt value, where the default would leave an API open.
func strictBool(r *conf.Reader, key, fallback string) bool {
	return r.Enum(key, fallback, "true", "false") == "true"
}

func readDaemon(r *conf.Reader, prefix string) security.Daemon {
	web := kerberos.Principal{Service: kerberos.HTTPService, Host: kerberos.HostPlaceholder}
	if key := "hadoop.http.authentication.kerberos.principal"; r.String(key, "") != "*" {
		web = conf.Get(r, key, conf.Get(r, prefix+".webapp.spnego-principal", web, kerberos.ParsePrincipal), kerberos.ParsePrincipal)
	}
	return security.Daemon{
		Server:       security.ReadServer(r, prefix+".principal"),
		Keytab:       r.String(prefix+".keytab", "/etc/krb5.keytab"),
		WebPrincipal: web,
		WebKeytab:    cmp.Or(r.String("hadoop.http.authentication.kerberos.keytab", ""), r.String(prefix+".webapp.spnego-keytab-file", "")),
	}
}

func (s *Site) readWebSecurity(r *conf.Reader) security.Web {
	if key := "hadoop.http.authentication.type"; s.kerberos && strings.EqualFold(r.String(key, ""), "simple") {
		r.Warnf(key, "with Kerberos on, heddle's web servers always ask for it: otherwise anyone could act as any user over REST")
	}
	if key := "hadoop.http.authentication.type"; r.String(key, "") == singleSignOn {
		r.Warnf(key, "browsers are not sent to the sign-on page; set them up for Kerberos, or have Knox proxy the pages")
	}
	// What these ask for is always done, by checking a request's origin.
	r.MarkRead("yarn.resourcemanager.webapp.rest-csrf.enabled", "yarn.nodemanager.webapp.rest-csrf.enabled")
	return security.Web{
		StaticUser:  r.String("hadoop.http.staticuser.user", security.DefaultStaticUser),
		NoAnonymous: !strictBool(r, "hadoop.http.authentication.simple.anonymous.allowed", "true"),
		Session:     r.Interval("hadoop.http.authentication.token.validity", security.DefaultSession, time.Second),
		HTTPS:       s.HTTPS,
		Certificate: r.String("heddle.tls.certificate", ""),
		Key:         r.String("heddle.tls.key", ""),
		Authority:   r.String("heddle.tls.ca", ""),
	}
}

// readProxies lets the manager's own keys replace the common ones, as Hadoop does.
func readProxies(r *conf.Reader) map[string]security.Proxy {
	const common, own = "hadoop.proxyuser.", managerPrefix + "proxyuser."
	proxies := map[string]security.Proxy{}
	for _, key := range slices.Concat(r.Keys(common), r.Keys(own)) {
		name := strings.TrimPrefix(strings.TrimPrefix(key, common), own)
		name = name[:max(strings.LastIndexByte(name, '.'), 0)]
		list := func(of string) []string { return r.Strings(own+name+of, r.Strings(common+name+of)...) }
		users, groups := list(".users"), list(".groups")
		proxies[name] = security.Proxy{
			For:  auth.ACL{All: slices.Contains(users, "*") || slices.Contains(groups, "*"), Users: users, Groups: groups},
			From: list(".hosts"),
		}
	}
	return proxies
}

var serviceKeys = map[string]string{
	yarnpb.ClientProtocol:  "security.applicationclient.protocol",
	yarnpb.MasterProtocol:  "security.applicationmaster.protocol",
	yarnpb.TrackerProtocol: "security.resourcetracker.protocol",
	yarnpb.AdminProtocol:   "security.resourcemanager-administration.protocol",
	yarnpb.AgentProtocol:   "security.containermanagement.protocol",
	yarnpb.HAProtocol:      "security.ha.service.protocol",
}

// readServiceACLs reads hadoop-policy.xml over the site's other files, as Hadoop does.
func (s *Site) readServiceACLs(site *conf.Reader) map[string]security.Service {
	site.MarkRead(site.Keys("security.")...)
	if !strictBool(site, "hadoop.security.authorization", "false") {
		return nil
	}
	r := s.withFile(ServicePolicyFile)
	acl := func(key, fallback string) string {
		if property, set := r.Untrimmed(key); set {
			return property.Value
		}
		return fallback
	}
	const defaults = "security.service.authorization.default"
	services := map[string]security.Service{}
	for protocol, stem := range serviceKeys {
		services[protocol] = security.Service{
			Key:          stem + ".acl",
			Allowed:      auth.ParseACL(acl(stem+".acl", acl(defaults+".acl", "*"))),
			Blocked:      auth.ParseACL(acl(stem+".acl.blocked", acl(defaults+".acl.blocked", ""))),
			Hosts:        r.Strings(stem+".hosts", r.Strings(defaults+".hosts", "*")...),
			BlockedHosts: r.Strings(stem+".hosts.blocked", r.Strings(defaults+".hosts.blocked")...),
		}
	}
	site.Report(r.Problems()...)
	return services
}

// Hadoop's own classes for hadoop.http.authentication.type. The last takes Knox's cookie or Kerberos.
const (
	pseudoHandler   = "org.apache.hadoop.security.authentication.server.PseudoAuthenticationHandler"
	kerberosHandler = "org.apache.hadoop.security.authentication.server.KerberosAuthenticationHandler"
	singleSignOn    = "org.apache.hadoop.security.authentication.server.JWTRedirectAuthenticationHandler"
)

// honouredSecurity lists settings of which heddle has only some values.
var honouredSecurity = []struct {
	key    string
	values []string
	advice string
}{
	{"hadoop.http.authentication.type", []string{"simple", "kerberos", pseudoHandler, kerberosHandler, singleSignOn}, "put a gateway in front for other ways of signing in"},
	{"hadoop.http.filter.initializers", []string{
		"org.apache.hadoop.http.lib.StaticUserWebFilter",
		"org.apache.hadoop.security.AuthenticationFilterInitializer",
		"org.apache.hadoop.security.HttpCrossOriginFilterInitializer",
		"org.apache.hadoop.security.authentication.server.ProxyUserAuthenticationFilterInitializer",
		"org.apache.hadoop.security.AuthenticationWithProxyUserFilterInitializer",
		"org.apache.hadoop.hdfs.web.AuthFilterInitializer",
		"org.apache.hadoop.yarn.server.security.http.RMAuthenticationFilterInitializer",
		"org.apache.hadoop.yarn.server.resourcemanager.security.http.RMAuthenticationFilterInitializer",
		"org.apache.hadoop.yarn.server.timeline.security.TimelineAuthenticationFilterInitializer",
		"org.apache.hadoop.yarn.server.timeline.webapp.CrossOriginFilterInitializer",
		"org.apache.hadoop.yarn.server.timelineservice.reader.security.TimelineReaderAuthenticationFilterInitializer",
		"org.apache.hadoop.yarn.server.webproxy.amfilter.AmFilterInitializer",
	}, "heddle runs no Java filter, so remove it and put a gateway in front"},
	{"hadoop.security.impersonation.provider.class", []string{"org.apache.hadoop.security.authorize.DefaultImpersonationProvider"},
		"use hadoop.proxyuser.NAME.users, .groups and .hosts"},
	{"hadoop.security.saslproperties.resolver.class", []string{"org.apache.hadoop.security.SaslPropertiesResolver"},
		"set hadoop.rpc.protection for all clients alike"},
	{"hadoop.security.sasl.mechanism", []string{"DIGEST-MD5"}, "tokens are proved with DIGEST-MD5"},
	{"hadoop.security.secret-manager.key-generator.algorithm", []string{"HmacSHA1"}, "tokens are signed with HmacSHA1"},
	{"hadoop.ssl.require.client.cert", []string{"false"}, "authenticate clients with Kerberos"},
	{"yarn.authorization-provider", []string{"org.apache.hadoop.yarn.security.ConfiguredYarnAuthorizer"},
		"write the rules as queue ACLs and yarn.admin.acl"},
	{"yarn.nodemanager.runtime.linux.sandbox-mode", []string{"disabled"}, "isolate containers with users, or with Docker or Podman"},
	{"yarn.resourcemanager.resource-tracker.nm.ip-hostname-check", []string{"false"}, "limit who may register with Kerberos or an include file"},
	{"yarn.resourcemanager.application-https.policy", []string{"NONE", "LENIENT"}, "heddle issues no certificates to masters"},
}

func (s *Site) unhonouredSecurity(site *conf.Reader) conf.Problems {
	r := conf.NewReader(s.Config)
	for _, setting := range honouredSecurity {
		for _, value := range site.Strings(setting.key) {
			if !slices.ContainsFunc(setting.values, func(v string) bool { return strings.EqualFold(v, value) }) {
				r.Errorf(setting.key, "heddle cannot honour %s, and will not run with less security than is asked for; %s", value, setting.advice)
			}
		}
	}
	if key := "hadoop.http.authentication.type"; !s.kerberos && slices.ContainsFunc([]string{"kerberos", kerberosHandler, singleSignOn},
		func(v string) bool { return strings.EqualFold(v, r.String(key, "")) }) {
		r.Errorf(key, "Kerberos for HTTP alone is not supported; set hadoop.security.authentication to kerberos too")
	}
	return r.Problems()
}
