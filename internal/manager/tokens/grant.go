package tokens

import (
	"sync"

	"google.golang.org/protobuf/proto"

	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/wire"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager"
)

// Every grant needs the messages of this file, so they are written in place.
// An identifier's fields must be in order of number; see token.Key.Sign.

// A kind of token has its own signers, so that they keep their key.
type kind struct {
	name    string
	signers sync.Pool
}

var containerTokens, nodeTokens = &kind{name: token.KindContainer}, &kind{name: token.KindNode}

// sign writes the fields of a TokenProto that follow its identifier.
func (i *Issuer) sign(w *wire.Writer, k *kind, key token.Key, identifier []byte, node string) {
	signer, ok := k.signers.Get().(*token.Signer)
	if !ok {
		signer = new(token.Signer)
	}
	defer k.signers.Put(signer)
	w.Bytes(2, signer.Password(key, identifier))
	w.Text(3, k.name)
	host, port := cutPort(node)
	w.Text(4, i.serviceHost(host)+port) // joined here, an IPv4 address needs no allocation
}

// WriteNodeToken writes the fields of an NMTokenProto, with which an attempt
// calls the agent of a node.
func (i *Issuer) WriteNodeToken(w *wire.Writer, attempt yarnid.Attempt, user, node string) {
	key := i.node.Load().Current
	yarnpb.WriteNodeID(w, 1, node)
	whole := w.Begin(2)
	identifier := w.Begin(1) // an NMTokenIdentifierProto
	yarnpb.WriteAttemptID(w, 1, attempt)
	yarnpb.WriteNodeID(w, 2, node)
	w.Text(3, user)
	w.Int(4, int64(key.ID))
	i.sign(w, nodeTokens, key, w.End(identifier), node)
	w.End(whole)
}

// WriteContainer writes the fields of a ContainerProto, with the token that starts
// it. Agents accept it only from the manager whose clusterID they registered with.
func (i *Issuer) WriteContainer(w *wire.Writer, g *manager.Grant, clusterID int64) {
	key := i.container.Load().Current
	yarnpb.WriteContainerID(w, 1, g.ID)
	yarnpb.WriteNodeID(w, 2, g.Node)
	w.Text(3, g.NodeHTTPAddress)
	yarnpb.WriteResource(w, 4, i.config.Types, g.Size)
	yarnpb.WritePriority(w, 5, g.Priority)
	whole := w.Begin(6)
	identifier := w.Begin(1)
	i.writeIdentifier(w, g, key.ID, clusterID)
	i.sign(w, containerTokens, key, w.End(identifier), g.Node)
	w.End(whole)
	w.Int(7, int64(yarnpb.ExecutionTypeProto_GUARANTEED))
	w.Int(8, g.RequestID)
	w.Int(9, int64(g.Version))
}

// writeIdentifier writes the fields of a ContainerTokenIdentifierProto.
func (i *Issuer) writeIdentifier(w *wire.Writer, g *manager.Grant, keyID int32, clusterID int64) {
	containerType := yarnpb.ContainerTypeProto_TASK
	if g.Master {
		containerType = yarnpb.ContainerTypeProto_APPLICATION_MASTER
	}
	yarnpb.WriteContainerID(w, 1, g.ID)
	w.Text(2, g.Node)
	w.Text(3, g.User)
	yarnpb.WriteResource(w, 4, i.config.Types, g.Size)
	w.Int(5, i.config.Now().Add(i.config.GrantExpiry).UnixMilli())
	w.Int(6, int64(keyID))
	w.Int(7, clusterID)
	yarnpb.WritePriority(w, 8, g.Priority)
	w.Int(9, g.Created.UnixMilli())
	if len(g.LogContext) > 0 {
		w.Bytes(10, g.LogContext)
	}
	w.Text(11, g.Partition)
	w.Int(12, int64(containerType))
	w.Int(13, int64(yarnpb.ExecutionTypeProto_GUARANTEED))
	w.Int(14, int64(g.Version))
	w.Int(15, g.RequestID)
}

// NodeToken returns what WriteNodeToken writes.
func (i *Issuer) NodeToken(attempt yarnid.Attempt, user, node string) *yarnpb.NMTokenProto {
	return decoded(new(yarnpb.NMTokenProto), func(w *wire.Writer) { i.WriteNodeToken(w, attempt, user, node) })
}

// Container returns what WriteContainer writes.
func (i *Issuer) Container(g *manager.Grant, clusterID int64) *yarnpb.ContainerProto {
	return decoded(new(yarnpb.ContainerProto), func(w *wire.Writer) { i.WriteContainer(w, g, clusterID) })
}

func decoded[M proto.Message](message M, write func(*wire.Writer)) M {
	w := wire.NewWriter()
	defer w.Free()
	write(w)
	_ = proto.Unmarshal(w.Encoded(), message) // it was written just now
	return message
}
