package rpc

import (
	"context"
	"fmt"
	"time"

	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager"
	"heddle/internal/manager/loop"
	"heddle/internal/manager/tokens"
)

// The exported methods here also serve HTTP. Their refusals wrap package
// manager's errors, or are loop.ErrStopped.

// DelegationHolder returns whom a delegation token's identifier stands for.
func (d *Servers) DelegationHolder(identifier []byte) (ipc.TokenHolder, error) {
	t, err := d.leading()
	if err != nil {
		return ipc.TokenHolder{}, err
	}
	delegation, err := t.tokens.Delegations.Find(identifier)
	return ipc.TokenHolder{Password: delegation.Password, User: delegation.Owner, RealUser: delegation.RealUser, Revocable: true}, err
}

// IssueDelegation makes a token for the caller. The renewer is a user or a principal.
func (d *Servers) IssueDelegation(ctx context.Context, c ipc.Caller, renewer string) (issued tokens.Delegation, err error) {
	err = d.onDelegation(c, "get", func(ds *tokens.Delegations) error {
		if localName := d.config.Guard.LocalName; localName != nil && renewer != "" {
			if renewer, err = localName(renewer); err != nil {
				return fmt.Errorf("%w: the token's renewer: %w", manager.ErrInvalid, err)
			}
		}
		issued, err = ds.Issue(ctx, manager.Caller{User: c.User, RealUser: c.RealUser, Principal: c.Principal}, renewer)
		return err
	})
	return issued, err
}

// RenewDelegation extends a token, and returns when it now expires.
func (d *Servers) RenewDelegation(ctx context.Context, c ipc.Caller, t token.Token) (expires time.Time, err error) {
	err = d.onDelegation(c, "renew", func(ds *tokens.Delegations) error {
		expires, err = ds.Renew(ctx, c.User, t)
		return err
	})
	return expires, err
}

// CancelDelegation ends a token.
func (d *Servers) CancelDelegation(ctx context.Context, c ipc.Caller, t token.Token) error {
	return d.onDelegation(c, "cancel", func(ds *tokens.Delegations) error { return ds.Cancel(ctx, c.User, t) })
}

// onDelegation runs and audits an action on a delegation token. One who logged
// in with a token may take none, or they could prolong it for ever.
func (d *Servers) onDelegation(c ipc.Caller, action string, run func(*tokens.Delegations) error) error {
	t := d.term.Load()
	if t == nil {
		return loop.ErrStopped
	}
	err := fmt.Errorf("%w: only a caller with a Kerberos ticket may %s a delegation token", manager.ErrDenied, action)
	if !t.Kerberos || c.Auth == ipc.ByKerberos {
		err = run(t.tokens.Delegations)
	}
	t.audit(c, action, "delegation token", err)
	return err
}

func (d *Servers) issueDelegation(c *ipc.Conn, r *yarnpb.GetDelegationTokenRequestProto) (*yarnpb.GetDelegationTokenResponseProto, error) {
	issued, err := d.IssueDelegation(c.Context(), c.Caller, r.GetRenewer())
	return &yarnpb.GetDelegationTokenResponseProto{Token: issued.Token().Proto()}, exception(err)
}

func (d *Servers) renewDelegation(c *ipc.Conn, r *yarnpb.RenewDelegationTokenRequestProto) (*yarnpb.RenewDelegationTokenResponseProto, error) {
	expires, err := d.RenewDelegation(c.Context(), c.Caller, token.FromProto(r.Token))
	return &yarnpb.RenewDelegationTokenResponseProto{NewExpiryTime: new(uint64(*millis(expires)))}, exception(err)
}

func (d *Servers) cancelDelegation(c *ipc.Conn, r *yarnpb.CancelDelegationTokenRequestProto) (*yarnpb.CancelDelegationTokenResponseProto, error) {
	return nil, exception(d.CancelDelegation(c.Context(), c.Caller, token.FromProto(r.Token)))
}
