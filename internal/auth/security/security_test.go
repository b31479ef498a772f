package security

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"heddle/internal/auth"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/kerberos"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnpb"
)

var testAccess = Access{
	Services: map[string]Service{
		yarnpb.AdminProtocol: {Allowed: auth.ParseACL("root ops"), Blocked: auth.ParseACL(" interns"), Hosts: Hosts{"*"}, BlockedHosts: Hosts{"10.9.9.9"}},
	},
	Proxies: map[string]Proxy{"oozie": {For: auth.ParseACL(" ops"), From: Hosts{"10.0.0.0/24", "192.0.2.1"}}},
	Groups: func(_ context.Context, user string) ([]string, error) {
		if user == "root" {
			return nil, errors.New("the directory is down")
		}
		return map[string][]string{"ann": {"ops"}, "ivy": {"ops", "interns"}}[user], nil
	},
}

func TestWhoMayConnect(t *testing.T) {
	agents := Daemon{Server: Server{Principal: kerberos.Principal{Service: "nm", Host: kerberos.HostPlaceholder, Realm: "R"}}}
	p := newProvider(Settings{Kerberos: true, Agent: agents, Access: testAccess}, "yarn")
	for _, c := range []struct {
		caller                  ipc.Caller
		from, protocol, refusal string
	}{
		{ipc.Caller{User: "ann"}, "10.0.0.1", yarnpb.AdminProtocol, ""},
		{ipc.Caller{User: "ann"}, "10.9.9.9", yarnpb.AdminProtocol, "Host 10.9.9.9"},
		{ipc.Caller{User: "bob"}, "10.0.0.1", yarnpb.AdminProtocol, "User bob is not authorized"},
		{ipc.Caller{User: "ivy"}, "10.0.0.1", yarnpb.AdminProtocol, "User ivy is not authorized"},
		{ipc.Caller{User: "root"}, "10.0.0.1", yarnpb.AdminProtocol, "User root is not authorized"},
		{ipc.Caller{User: "ann", RealUser: "oozie"}, "10.0.0.1", yarnpb.ClientProtocol, ""},
		{ipc.Caller{User: "ann", RealUser: "oozie"}, "10.0.1.1", yarnpb.ClientProtocol, "hadoop.proxyuser.oozie.hosts"},
		{ipc.Caller{User: "bob", RealUser: "oozie"}, "10.0.0.1", yarnpb.ClientProtocol, "not allowed to impersonate bob"},
		{ipc.Caller{User: "ann", RealUser: "bob"}, "10.0.0.1", yarnpb.ClientProtocol, "not allowed to impersonate ann"},
		{ipc.Caller{User: "yarn", Principal: "nm/a@R"}, "10.0.0.1", yarnpb.TrackerProtocol, ""},
		{ipc.Caller{User: "yarn", Principal: "nm/a@ELSEWHERE"}, "10.0.0.1", yarnpb.TrackerProtocol, "may not register"},
		{ipc.Caller{User: "nm", Principal: "nm@R"}, "10.0.0.1", yarnpb.TrackerProtocol, "may not register"},
	} {
		c.caller.Address = &net.TCPAddr{IP: net.ParseIP(c.from)}
		if err := p.authorize(&c.caller, c.protocol); (err == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%+v gave %v; want %q", c.caller, err, c.refusal)
		}
	}
}

func visit(p *Provider, target string, cookies ...*http.Cookie) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, target, nil)
	for _, cookie := range cookies {
		r.AddCookie(cookie)
	}
	p.Authenticate(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "%s/%s.", Caller(r).User, Caller(r).RealUser)
	})).ServeHTTP(w, r)
	return w
}

func TestWhoARequestIsFrom(t *testing.T) {
	simple, secure := newProvider(Settings{Access: testAccess}, "yarn"), newProvider(Settings{Kerberos: true}, "yarn")
	secure.AcceptTokens(func(id []byte) (ipc.TokenHolder, error) {
		return ipc.TokenHolder{User: string(id), Password: []byte("pw")}, nil
	})
	standby := newProvider(Settings{Kerberos: true}, "yarn")
	standby.AcceptTokens(func([]byte) (ipc.TokenHolder, error) { return ipc.TokenHolder{}, ipc.Standby.Errorf("not active") })
	delegation := func(password string) string {
		return "/?delegation=" + token.Token{Identifier: []byte("ann"), Password: []byte(password)}.Encode()
	}
	ann := ipc.Caller{User: "ann"}
	forged := secure.cookie(ann, time.Now())
	forged.Value = strings.Replace(forged.Value, "u=ann", "u=yarn", 1)
	for name, c := range map[string]struct {
		answer *httptest.ResponseRecorder
		status int
		body   string
	}{
		"nobody":              {visit(simple, "/"), 200, "dr.who/."},
		"a name":              {visit(simple, "/?user.name=bob", simple.cookie(ann, time.Now())), 200, "bob/."},
		"a remembered name":   {visit(simple, "/", visit(simple, "/?user.name=a%26u%3Db").Result().Cookies()...), 200, "a&u=b/."},
		"a bad name":          {visit(simple, "/?user.name=a%0Ab"), 401, "not a user name"},
		"a proxy":             {visit(simple, "/?user.name=oozie&doAs=ann"), 200, "ann/oozie."},
		"no proxy":            {visit(simple, "/?user.name=bob&doAs=ann"), 403, "not allowed to impersonate"},
		"no anonymous":        {visit(newProvider(Settings{Web: Web{NoAnonymous: true}}, ""), "/"), 401, "user.name"},
		"a name for a ticket": {visit(secure, "/?user.name=ann"), 401, "kinit"},
		"after a restart":     {visit(Simple("yarn"), "/", simple.cookie(ann, time.Now())), 200, "ann/."},
		"a cookie":            {visit(secure, "/", secure.cookie(ann, time.Now())), 200, "ann/."},
		"an old cookie":       {visit(secure, "/", secure.cookie(ann, time.Now().Add(-11*time.Hour))), 401, "kinit"},
		"a forged cookie":     {visit(secure, "/", forged), 401, "kinit"},
		"another's cookie":    {visit(secure, "/", simple.cookie(ann, time.Now())), 401, "kinit"},
		"a token":             {visit(secure, delegation("pw")), 200, "ann/."},
		"a token too early":   {visit(standby, delegation("pw")), 503, "standby"},
		"a forged token":      {visit(secure, delegation("guess")), 401, "password is wrong"},
		"a token as a proxy":  {visit(secure, delegation("pw")+"&doAs=yarn"), 403, "doAs"},
	} {
		if c.answer.Code != c.status || !strings.Contains(c.answer.Body.String(), c.body) {
			t.Errorf("%s: got %d %q; want %d %q", name, c.answer.Code, c.answer.Body, c.status, c.body)
		}
	}
}

func TestWhichServersAClientAccepts(t *testing.T) {
	placeholder := kerberos.Principal{Service: "rm", Host: kerberos.HostPlaceholder, Realm: "R"}
	for _, c := range []struct {
		pattern, service, host string
		want                   bool
	}{
		{"", "rm", "127.0.0.1", true}, {"", "rm", "elsewhere", false}, {"", "ann", "127.0.0.1", false},
		{"*", "ann", "elsewhere", true}, {"rm/*@R", "rm", "elsewhere", true}, {"rm/*@R", "nm", "elsewhere", false},
	} {
		if got := (Server{Pattern: c.pattern}).accepts(placeholder, kerberos.Principal{Service: c.service, Host: c.host, Realm: "R"}, "127.0.0.1:1"); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
