package kerberos

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/jcmturner/gofork/encoding/asn1"
	"github.com/jcmturner/gokrb5/v8/asn1tools"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/chksumtype"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

// The kinds of token that set up a GSSAPI context (RFC 4121, 4.1).
var (
	requestToken = []byte{1, 0}
	replyToken   = []byte{2, 0}
)

// frame puts a Kerberos message in GSSAPI's envelope.
func frame(kind, message []byte) []byte {
	oid, _ := asn1.Marshal(gssapi.OIDKRB5.OID()) // a constant
	return asn1tools.AddASNAppTag(slices.Concat(oid, kind, message), 0)
}

func unframe(kind, token []byte) ([]byte, error) {
	var oid asn1.ObjectIdentifier
	rest, err := asn1.UnmarshalWithParams(token, &oid, "application,explicit,tag:0")
	message, ok := bytes.CutPrefix(rest, kind)
	if err != nil || !ok || !isKerberos(oid) {
		return nil, errors.New("the peer's token is not the Kerberos message that was due")
	}
	return message, nil
}

func isKerberos(oid asn1.ObjectIdentifier) bool {
	return oid.Equal(gssapi.OIDKRB5.OID()) || oid.Equal(gssapi.OIDMSLegacyKRB5.OID())
}

// initiation is a client's half-open context.
type initiation struct {
	sessionKey    types.EncryptionKey
	authenticator types.Authenticator
}

// initiate returns the token that opens a context with the ticket's service.
func (t ticket) initiate() (*initiation, []byte, error) {
	authenticator, err := types.NewAuthenticator(t.realm, t.client)
	if err == nil {
		err = authenticator.GenerateSeqNumberAndSubKey(t.key.KeyType, len(t.key.KeyValue))
	}
	if err != nil {
		return nil, nil, err
	}
	// The checksum field carries empty channel bindings, then the services wanted.
	wanted := make([]byte, 24)
	binary.LittleEndian.PutUint32(wanted, 16)
	binary.LittleEndian.PutUint32(wanted[20:], gssapi.ContextFlagMutual|gssapi.ContextFlagReplay|
		gssapi.ContextFlagSequence|gssapi.ContextFlagConf|gssapi.ContextFlagInteg)
	authenticator.Cksum = types.Checksum{CksumType: chksumtype.GSSAPI, Checksum: wanted}
	request, err := messages.NewAPReq(t.Ticket, t.key, authenticator)
	if err != nil {
		return nil, nil, err
	}
	types.SetFlag(&request.APOptions, flags.APOptionMutualRequired)
	message, err := request.Marshal()
	return &initiation{t.key, authenticator}, frame(requestToken, message), err
}

// finish checks the reply by which the service proves that it is the service.
func (i *initiation) finish(token []byte) (_ *layer, err error) {
	defer contain("the server's Kerberos reply", &err)
	message, err := unframe(replyToken, token)
	if err != nil {
		return nil, err
	}
	var reply messages.APRep
	if err := reply.Unmarshal(message); err != nil {
		return nil, err
	}
	plain, err := crypto.DecryptEncPart(reply.EncPart, i.sessionKey, keyusage.AP_REP_ENCPART)
	if err != nil {
		return nil, fmt.Errorf("the server does not hold its principal's key: %w", err)
	}
	var part messages.EncAPRepPart
	if err := part.Unmarshal(plain); err != nil {
		return nil, err
	}
	if part.CTime.Unix() != i.authenticator.CTime.Unix() || part.Cusec != i.authenticator.Cusec {
		return nil, errors.New("the server's Kerberos reply is for another request")
	}
	if len(part.Subkey.KeyValue) > 0 {
		return newLayer(part.Subkey, flagAcceptorKey, i.authenticator.SeqNumber, part.SequenceNumber)
	}
	return newLayer(i.authenticator.SubKey, 0, i.authenticator.SeqNumber, part.SequenceNumber)
}
