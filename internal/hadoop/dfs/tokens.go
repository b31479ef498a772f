package dfs

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnpb"
)

// Renew extends a token's life, and returns when it now expires. This process
// must be the renewer that the token names.
func (c *Connector) Renew(ctx context.Context, t token.Token) (time.Time, error) {
	s, err := c.issuer(t)
	if err != nil {
		return time.Time{}, err
	}
	if s.name == "hdfs" {
		var response yarnpb.RenewDelegationTokenResponseProto
		err := c.call(ctx, s, "renewDelegationToken", &yarnpb.RenewDelegationTokenRequestProto{Token: t.Proto()}, &response)
		return time.UnixMilli(int64(response.GetNewExpiryTime())), err
	}
	var response struct{ Long int64 }
	err = c.ownWebFS(ctx, s).do(http.MethodPut, "RENEWDELEGATIONTOKEN", "/", url.Values{"token": {t.Encode()}}, &response)
	return time.UnixMilli(response.Long), err
}

// Cancel ends a token's life.
func (c *Connector) Cancel(ctx context.Context, t token.Token) error {
	s, err := c.issuer(t)
	if err != nil {
		return err
	}
	if s.name == "hdfs" {
		return c.call(ctx, s, "cancelDelegationToken",
			&yarnpb.CancelDelegationTokenRequestProto{Token: t.Proto()}, new(yarnpb.CancelDelegationTokenResponseProto))
	}
	return c.ownWebFS(ctx, s).do(http.MethodPut, "CANCELDELEGATIONTOKEN", "/", url.Values{"token": {t.Encode()}}, nil)
}

func (c *Connector) issuer(t token.Token) (site, error) {
	for _, scheme := range schemes {
		if scheme.tokenKind != t.Kind {
			continue
		}
		authority, ha := strings.CutPrefix(t.Service, "ha-"+scheme.name+":")
		s, err := c.locate(scheme.name, authority)
		if err == nil && ha && !s.ha {
			err = fmt.Errorf("the %s is for a name service that hdfs-site.xml does not describe", t)
		}
		return s, err
	}
	return site{}, fmt.Errorf("the %s is not one of HDFS", t)
}

// call uses YARN's messages for tokens, which a NameNode shares.
func (c *Connector) call(ctx context.Context, s site, method string, request, response proto.Message) error {
	return s.onActive(ctx, func(address string) (bool, error) {
		client := ipc.NewClient(ipc.ClientConfig{Addresses: []string{address}, Protocol: nameNodeProtocol, Login: c.Login, MaxAnswer: maxAnswer})
		defer client.Close()
		err := client.Call(ctx, method, request, response)
		return ipc.Transient(err), err
	})
}
