//go:build interop

package secure

import (
	"errors"
	"testing"

	"heddle/e2e/harness"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnpb"
)

func TestACancelledTokenStopsWorkingOnAnOpenConnection(t *testing.T) {
	c := harness.New(t)
	c.Manager()
	dial := func(login ipc.Login) *ipc.Client {
		client := ipc.NewClient(ipc.ClientConfig{Addresses: c.Addrs(harness.ClientAddress), Protocol: yarnpb.ClientProtocol, Login: login})
		t.Cleanup(func() { _ = client.Close() })
		return client
	}
	owner := dial(ipc.Login{User: "alice"})
	var issued yarnpb.GetDelegationTokenResponseProto
	must(t, owner.Call(t.Context(), "getDelegationToken", &yarnpb.GetDelegationTokenRequestProto{Renewer: new("alice")}, &issued))
	holder := dial(ipc.Login{Token: new(token.FromProto(issued.Token))})
	call := func() error {
		return holder.Call(t.Context(), "getNewApplication", &yarnpb.GetNewApplicationRequestProto{}, &yarnpb.GetNewApplicationResponseProto{})
	}
	must(t, call())

	must(t, owner.Call(t.Context(), "cancelDelegationToken", &yarnpb.CancelDelegationTokenRequestProto{Token: issued.Token}, &yarnpb.CancelDelegationTokenResponseProto{}))
	if err := call(); !errors.Is(err, ipc.InvalidToken) {
		t.Errorf("the next call ended with %v", err)
	}
}
