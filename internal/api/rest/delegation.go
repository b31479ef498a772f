package rest

import (
	"context"
	"fmt"
	"time"

	"heddle/internal/api/httpx"
	"heddle/internal/api/service"
	"heddle/internal/auth/security"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/jaxb"
	"heddle/internal/hadoop/token"
	"heddle/internal/manager/tokens"
)

// Delegations issues, renews and cancels delegation tokens.
type Delegations interface {
	IssueDelegation(ctx context.Context, c ipc.Caller, renewer string) (tokens.Delegation, error)
	RenewDelegation(ctx context.Context, c ipc.Caller, t token.Token) (expires time.Time, err error)
	CancelDelegation(ctx context.Context, c ipc.Caller, t token.Token) error
}

// tokenHeader carries the token to renew or cancel.
const tokenHeader = "Hadoop-YARN-RM-Delegation-Token"

func (a *API) issueToken(c *service.Call) error {
	body, err := readBody(c, "delegation-token")
	if err != nil {
		return err
	}
	issued, err := a.Tokens.IssueDelegation(c.R.Context(), security.Caller(c.R), body.Text("renewer"))
	if err != nil {
		return err
	}
	return respond(c, jaxb.Bare, "delegation-token", object{
		"token": issued.Token().Encode(), "kind": issued.Token().Kind, "owner": issued.Owner, "renewer": issued.Renewer,
		"expiration-time": millis(issued.Expires), "max-validity": millis(issued.Ends),
	})
}

func (a *API) renewToken(c *service.Call) error {
	t, err := tokenOf(c)
	if err != nil {
		return err
	}
	expires, err := a.Tokens.RenewDelegation(c.R.Context(), security.Caller(c.R), t)
	if err != nil {
		return err
	}
	return respond(c, jaxb.Bare, "delegation-token", object{"expiration-time": millis(expires)})
}

func (a *API) cancelToken(c *service.Call) error {
	t, err := tokenOf(c)
	if err != nil {
		return err
	}
	return a.Tokens.CancelDelegation(c.R.Context(), security.Caller(c.R), t)
}

func tokenOf(c *service.Call) (token.Token, error) {
	t, err := token.Decode(c.R.Header.Get(tokenHeader))
	if err != nil {
		return t, httpx.BadRequest(fmt.Errorf("the header %s: %w", tokenHeader, err))
	}
	return t, nil
}
