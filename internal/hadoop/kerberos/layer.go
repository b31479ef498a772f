package kerberos

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/crypto/etype"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/types"
)

// The flags in a wrap token's header (RFC 4121, 4.2).
const (
	flagFromAcceptor byte = 1 << iota
	flagSealed
	flagAcceptorKey
)

const headerSize = 16

var errTampered = errors.New("GSSAPI: a message was altered, repeated or lost on its way")

// layer signs or encrypts the messages of an open context.
type layer struct {
	cipher         etype.EType
	key            []byte
	flags          byte // of the tokens that this side sends
	sent, received uint64
}

func newLayer(key types.EncryptionKey, flags byte, sent, received int64) (*layer, error) {
	// Older ciphers have token formats of their own.
	if key.KeyType < etypeID.AES128_CTS_HMAC_SHA1_96 || key.KeyType > etypeID.AES256_CTS_HMAC_SHA384_192 {
		return nil, fmt.Errorf("the Kerberos session key is of encryption type %d; give the principals AES keys", key.KeyType)
	}
	cipher, err := crypto.GetEtype(key.KeyType)
	return &layer{cipher: cipher, key: key.KeyValue, flags: flags, sent: uint64(uint32(sent)), received: uint64(uint32(received))}, err
}

func header(flags byte, extra uint16, sequence uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte{5, 4, flags, 0xff, byte(extra >> 8), byte(extra), 0, 0}, sequence)
}

func usage(flags byte) uint32 {
	if flags&flagFromAcceptor != 0 {
		return keyusage.GSSAPI_ACCEPTOR_SEAL
	}
	return keyusage.GSSAPI_INITIATOR_SEAL
}

func (l *layer) Wrap(plain []byte) ([]byte, error) {
	sequence := l.sent
	l.sent++
	covered := slices.Concat(plain, header(l.flags, 0, sequence))
	if l.flags&flagSealed != 0 {
		_, sealed, err := l.cipher.EncryptMessage(l.key, covered, usage(l.flags))
		return append(header(l.flags, 0, sequence), sealed...), err
	}
	sum, err := l.cipher.GetChecksumHash(l.key, covered, usage(l.flags))
	return slices.Concat(header(l.flags, uint16(len(sum)), sequence), plain, sum), err
}

func (l *layer) Unwrap(token []byte) (_ []byte, err error) {
	defer contain("a GSSAPI message", &err)
	if len(token) <= headerSize {
		return nil, errTampered
	}
	flags, sequence := l.flags^flagFromAcceptor, l.received
	l.received++
	extra, body := binary.BigEndian.Uint16(token[4:]), token[headerSize:]
	rotation := int(binary.BigEndian.Uint16(token[6:])) % len(body)
	body = slices.Concat(body[rotation:], body[:rotation])
	want := header(flags, extra, sequence)
	if !bytes.Equal(token[:6], want[:6]) || !bytes.Equal(token[8:headerSize], want[8:]) {
		return nil, errTampered
	}
	if flags&flagSealed != 0 {
		covered, err := l.cipher.DecryptMessage(l.key, body, usage(flags))
		padded, intact := bytes.CutSuffix(covered, want)
		if err != nil || !intact || len(padded) < int(extra) {
			return nil, errTampered
		}
		return padded[:len(padded)-int(extra)], nil
	}
	if len(body) < int(extra) {
		return nil, errTampered
	}
	plain, sum := body[:len(body)-int(extra)], body[len(body)-int(extra):]
	if !l.cipher.VerifyChecksum(l.key, slices.Concat(plain, header(flags, 0, sequence)), sum, usage(flags)) {
		return nil, errTampered
	}
	return plain, nil
}
