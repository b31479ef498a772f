package tokens

import (
	"errors"

	"google.golang.org/protobuf/proto"

	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
)

// MasterToken returns the token with which an attempt's master calls the manager.
func (i *Issuer) MasterToken(attempt yarnid.Attempt) token.Token {
	key := i.master.Load().newest()
	return key.Sign(token.KindMaster, &yarnpb.AMRMTokenIdentifierProto{AppAttemptId: yarnpb.NewAttemptID(attempt), KeyId: &key.ID}, "")
}

// Master is the holder of a master's token.
type Master struct {
	Attempt yarnid.Attempt
	keyID   int32
}

// IdentifyMaster returns whom an identifier names, and the password that would prove it.
func (i *Issuer) IdentifyMaster(identifier []byte) (Master, []byte, error) {
	var id yarnpb.AMRMTokenIdentifierProto
	if err := proto.Unmarshal(identifier, &id); err != nil || id.AppAttemptId == nil {
		return Master{}, nil, errors.New("this is not the token of an ApplicationMaster")
	}
	key, known := i.master.Load().find(id.GetKeyId())
	if !known {
		return Master{}, nil, errors.New("the ApplicationMaster's token was signed with a key that has expired, or by another cluster")
	}
	return Master{id.AppAttemptId.Attempt(), key.ID}, key.Password(identifier), nil
}

// Outdated reports whether the master must be sent a new token.
func (i *Issuer) Outdated(m Master) bool { return m.keyID != i.master.Load().newest().ID }

// ClientToken returns the token with which a user calls an attempt's master.
func ClientToken(attempt yarnid.Attempt, secret []byte, user string) token.Token {
	id := &yarnpb.ClientToAMTokenIdentifierProto{AppAttemptId: yarnpb.NewAttemptID(attempt), ClientName: &user}
	return token.Key{Secret: secret}.Sign(token.KindClient, id, "")
}

// AgentKeys are the keys with which an agent checks one kind of token. It
// keeps the last two that it was sent.
type AgentKeys struct {
	Current token.Key
	Next    *token.Key
}

// NodeKeys returns the keys of the tokens with which masters call agents.
func (i *Issuer) NodeKeys() AgentKeys { return agentKeys(i.node.Load()) }

// ContainerKeys returns the keys of container tokens.
func (i *Issuer) ContainerKeys() AgentKeys { return agentKeys(i.container.Load()) }

func agentKeys(r *Ring) AgentKeys { return AgentKeys{r.Current, r.Next} }
