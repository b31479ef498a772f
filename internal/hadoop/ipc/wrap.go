package ipc

import (
	"io"
	"slices"

	"heddle/internal/hadoop/sasl"
	"heddle/internal/hadoop/wire"
	"heddle/internal/hadoop/yarnpb"
)

type saslState = yarnpb.RpcSaslProto_SaslState

const (
	saslNegotiate = yarnpb.RpcSaslProto_NEGOTIATE
	saslInitiate  = yarnpb.RpcSaslProto_INITIATE
	saslChallenge = yarnpb.RpcSaslProto_CHALLENGE
	saslResponse  = yarnpb.RpcSaslProto_RESPONSE
	saslSuccess   = yarnpb.RpcSaslProto_SUCCESS
	saslWrap      = yarnpb.RpcSaslProto_WRAP
)

// A wrapped piece must fit the 64 KiB that both sides announce, with room for
// what wrapping adds.
const (
	wrapOverhead = 1024
	wrapPiece    = 64<<10 - wrapOverhead
)

func saslMessage(state saslState, token []byte) *yarnpb.RpcSaslProto {
	return &yarnpb.RpcSaslProto{State: &state, Token: token}
}

// requestSASL reads a SASL message from a client's frame.
func requestSASL(frame []byte) (*yarnpb.RpcSaslProto, error) {
	call, body, err := cutRequestHeader(frame)
	if err != nil {
		return nil, err
	}
	return decodeSASL(call, body)
}

// readResponseSASL reads a SASL message, or a refusal, from a server.
func readResponseSASL(in frameReader, limit int) (*yarnpb.RpcSaslProto, error) {
	frame, err := in.next(limit)
	if err != nil {
		return nil, err
	}
	header, body, err := cutResponseHeader(frame)
	if err != nil {
		return nil, err
	}
	if header.failure != nil {
		return nil, header.failure
	}
	return decodeSASL(header.call, body)
}

func decodeSASL(call int32, body []byte) (*yarnpb.RpcSaslProto, error) {
	if call != saslCall {
		return nil, SASLFailure.Errorf("RPC frame %d came where a SASL message was due", call)
	}
	message := new(yarnpb.RpcSaslProto)
	return message, decode(body, message)
}

// wrapper sends a stream as signed or encrypted pieces, each in a SASL frame.
type wrapper struct {
	layer  sasl.Layer
	out    io.Writer
	header []byte
}

func (w *wrapper) Write(p []byte) (int, error) {
	for piece := range slices.Chunk(p, wrapPiece) {
		wrapped, err := w.layer.Wrap(piece)
		if err == nil {
			err = writeFrame(w.out, w.header, wire.Marshal(saslMessage(saslWrap, wrapped)))
		}
		if err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

// unwrapper reads what a wrapper sent.
type unwrapper struct {
	layer sasl.Layer
	next  func() (*yarnpb.RpcSaslProto, error)
	plain []byte
}

func (u *unwrapper) Read(p []byte) (int, error) {
	for len(u.plain) == 0 {
		u.plain = nil
		message, err := u.next()
		if err != nil {
			return 0, err
		}
		if u.plain, err = u.layer.Unwrap(message.Token); err != nil {
			return 0, asException(err, SASLFailure)
		}
	}
	n := copy(p, u.plain)
	u.plain = u.plain[n:]
	return n, nil
}
