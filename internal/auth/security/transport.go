package security

import (
	"net/http"
	"net/url"

	"heddle/internal/hadoop/token"
)

// Transport returns a transport that authenticates each request as this
// process. Use it only towards the cluster's own servers.
func (p *Provider) Transport() http.RoundTripper { return authenticating{p} }

// ByName returns a provider that only names this one's user, for a server that has no Kerberos.
func (p *Provider) ByName() *Provider {
	simple := Simple(p.user)
	simple.transport = p.transport
	return simple
}

// PlainTransport returns a transport that trusts the cluster's certificates,
// and says nothing of who this process is.
func (p *Provider) PlainTransport() *http.Transport { return p.transport }

type authenticating struct{ *Provider }

func (a authenticating) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	if err := a.authenticate(r); err != nil {
		if r.Body != nil {
			_ = r.Body.Close()
		}
		return nil, err
	}
	return a.transport.RoundTrip(r)
}

func (a authenticating) authenticate(r *http.Request) error {
	if tokens := a.credentials.OfKind(token.KindDelegation); len(tokens) > 0 && a.settings.Kerberos {
		r.Header.Set("X-Hadoop-Delegation-Token", tokens[0].Encode())
		return nil
	}
	self := a.user
	if a.realUser != "" {
		self = a.realUser
		addParameter(r.URL, "doAs", a.user)
	}
	if a.settings.Kerberos {
		return a.tickets.Authorize(r.Context(), r)
	}
	addParameter(r.URL, "user.name", self)
	return nil
}

// addParameter leaves a value that is there already, as after a redirect.
func addParameter(u *url.URL, name, value string) {
	if u.Query().Has(name) {
		return
	}
	if u.RawQuery != "" {
		u.RawQuery += "&"
	}
	u.RawQuery += name + "=" + url.QueryEscape(value)
}
