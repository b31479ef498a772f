package sasl

import (
	"bytes"
	"crypto/cipher"
	"crypto/des"
	"crypto/hmac"
	"crypto/md5"
	"crypto/rc4"
	"encoding/binary"
	"errors"
	"hash"
	"slices"
)

// ciphers are the two that RFC 2831 rates high, in Java's order of preference.
var ciphers = []string{"3des", "rc4"}

// The two directions, as they are spelled in the constants that keys derive from.
const (
	toServer = "client-to-server"
	toClient = "server-to-client"
)

// A wrapped message is the data, any padding, a MAC, and a trailer with a
// message type and a sequence number. Encryption covers all but the trailer.
const (
	macSize     = 10
	trailerSize = 6
)

var errTampered = errors.New("DIGEST-MD5: a message was altered, repeated or lost on its way")

type digestLayer struct{ out, in direction }

type direction struct {
	mac      hash.Hash
	sequence uint32
	crypt    func(dst, src []byte) // nil unless data is encrypted
	block    int                   // the size to pad to, or 0 for none
}

func (d *digest) layer(out, in string) Layer {
	if d.protection == Authentication {
		return nil
	}
	return &digestLayer{out: d.direction(out, cipher.NewCBCEncrypter), in: d.direction(in, cipher.NewCBCDecrypter)}
}

func (d *digest) direction(way string, mode func(cipher.Block, []byte) cipher.BlockMode) direction {
	signing := md5.Sum([]byte(string(d.secret[:]) + "Digest session key to " + way + " signing key magic constant"))
	sealing := md5.Sum([]byte(string(d.secret[:]) + "Digest H(A1) to " + way + " sealing key magic constant"))
	dir := direction{mac: hmac.New(md5.New, signing[:])}
	// Making either cipher fails only for a key of the wrong size.
	switch {
	case d.protection != Privacy:
	case d.cipher == "rc4":
		stream, _ := rc4.NewCipher(sealing[:])
		dir.crypt = stream.XORKeyStream
	default:
		first, second := desKey(sealing[:7]), desKey(sealing[7:14])
		block, _ := des.NewTripleDESCipher(slices.Concat(first, second, first))
		dir.crypt, dir.block = mode(block, sealing[8:]).CryptBlocks, des.BlockSize
	}
	return dir
}

// desKey spreads 56 bits over the high seven bits of eight bytes.
func desKey(seven []byte) []byte {
	bits := binary.BigEndian.Uint64(append([]byte{0}, seven...))
	key := make([]byte, 8)
	for i := range key {
		key[i] = byte(bits>>(49-7*i)) << 1
	}
	return key
}

// next returns the MAC and the trailer of this direction's next message.
func (d *direction) next(data []byte) (mac, trailer []byte) {
	trailer = binary.BigEndian.AppendUint32([]byte{0, 1}, d.sequence)
	d.sequence++
	d.mac.Reset()
	d.mac.Write(trailer[2:])
	d.mac.Write(data)
	return d.mac.Sum(nil)[:macSize], trailer
}

func (l *digestLayer) Wrap(plain []byte) ([]byte, error) {
	var padding []byte
	if block := l.out.block; block > 0 {
		n := block - (len(plain)+macSize)%block
		padding = bytes.Repeat([]byte{byte(n)}, n)
	}
	mac, trailer := l.out.next(plain)
	wrapped := slices.Concat(plain, padding, mac, trailer)
	if body := wrapped[:len(wrapped)-trailerSize]; l.out.crypt != nil {
		l.out.crypt(body, body)
	}
	return wrapped, nil
}

func (l *digestLayer) Unwrap(wrapped []byte) ([]byte, error) {
	size := len(wrapped) - trailerSize
	if size < macSize || l.in.block > 0 && size%l.in.block != 0 {
		return nil, errTampered
	}
	body := bytes.Clone(wrapped[:size])
	if l.in.crypt != nil {
		l.in.crypt(body, body)
	}
	plain := body[:size-macSize]
	if l.in.block > 0 {
		// Wrong padding shows as a wrong MAC, and so tells a forger nothing.
		plain = plain[:len(plain)-min(int(plain[len(plain)-1]), len(plain))]
	}
	mac, trailer := l.in.next(plain)
	if !hmac.Equal(mac, body[size-macSize:]) || !bytes.Equal(trailer, wrapped[size:]) {
		return nil, errTampered
	}
	return plain, nil
}
