package dfs

import (
	"context"
	"time"

	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/writable"
	"heddle/internal/hadoop/yarnpb"
)

// Life returns when a token of HDFS's own protocol was issued, and the time past which it cannot be renewed.
func Life(t token.Token) (issued, last time.Time, ok bool) {
	if t.Kind != schemes[0].tokenKind || len(t.Identifier) == 0 {
		return issued, last, false
	}
	r := writable.NewReader(t.Identifier[1:]) // past its version
	for range 3 {
		r.Bytes() // the owner, the renewer and the real user
	}
	issued, last = time.UnixMilli(r.Int()), time.UnixMilli(r.Int())
	return issued, last, r.Err() == nil
}

// Obtain gets a new token for user, acting as a proxy user, that this process may renew. It comes
// from the NameNode of a token's service or, if that is empty, of the default file system.
func (c *Connector) Obtain(ctx context.Context, user, service string) (token.Token, error) {
	s, err := c.issuer(token.Token{Kind: schemes[0].tokenKind, Service: service})
	if err != nil {
		return token.Token{}, err
	}
	proxy := *c
	proxy.Login.User, proxy.Login.RealUser = user, c.Login.User
	var response yarnpb.GetDelegationTokenResponseProto
	if err := proxy.call(ctx, s, "getDelegationToken", &yarnpb.GetDelegationTokenRequestProto{Renewer: &c.Login.User}, &response); err != nil {
		return token.Token{}, err
	}
	fresh := token.FromProto(response.Token)
	switch fresh.Service = service; {
	case service != "":
	case s.ha:
		fresh.Service = "ha-hdfs:" + s.authority
	default:
		fresh.Service, err = token.Service(ctx, s.addresses[0], true)
	}
	return fresh, err
}
