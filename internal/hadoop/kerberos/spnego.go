package kerberos

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"strings"

	"github.com/jcmturner/gofork/encoding/asn1"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/spnego"
)

// Scheme is Kerberos's name in HTTP's authentication headers (RFC 4559).
const Scheme = "Negotiate"

// HTTPService is the first component of every web server's principal.
const HTTPService = "HTTP"

// Negotiate checks an Authorization header. It returns the client's principal,
// and the value for WWW-Authenticate, if any, by which the server proves itself.
func (a *Acceptor) Negotiate(authorization string) (client, proof string, err error) {
	defer contain("the Authorization header", &err)
	scheme, encoded, _ := strings.Cut(authorization, " ")
	token, err := base64.StdEncoding.DecodeString(strings.TrimSpace(encoded))
	if err != nil || !strings.EqualFold(scheme, Scheme) {
		return "", "", errors.New("the Authorization header is not Negotiate and a token")
	}
	// Browsers and curl put the Kerberos token in a SPNEGO one. Hadoop sends it bare.
	var outer spnego.SPNEGOToken
	enclosed := outer.Unmarshal(token) == nil && outer.Init
	if enclosed {
		token = outer.NegTokenInit.MechTokenBytes
	}
	open, err := a.accept(token)
	if err != nil || open.reply == nil {
		return open.client, "", err
	}
	if enclosed {
		response := spnego.NegTokenResp{SupportedMech: outer.NegTokenInit.MechTypes[0], ResponseToken: open.reply}
		open.reply, err = response.Marshal()
	}
	return open.client, Scheme + " " + base64.StdEncoding.EncodeToString(open.reply), err
}

// Authorize adds to a request a ticket for the web server that it goes to.
func (c *Client) Authorize(ctx context.Context, r *http.Request) error {
	var first error
	for _, host := range HostNames(ctx, r.URL.Hostname()) {
		t, err := c.ticket(Principal{Service: HTTPService, Host: host})
		if err == nil {
			return t.authorize(r.Header)
		}
		first = cmp.Or(first, err)
	}
	return first
}

func (t ticket) authorize(header http.Header) error {
	_, token, err := t.initiate()
	if err != nil {
		return err
	}
	outer := spnego.SPNEGOToken{Init: true, NegTokenInit: spnego.NegTokenInit{
		MechTypes: []asn1.ObjectIdentifier{gssapi.OIDKRB5.OID()}, MechTokenBytes: token,
	}}
	token, err = outer.Marshal()
	header.Set("Authorization", Scheme+" "+base64.StdEncoding.EncodeToString(token))
	return err
}
