package sasl

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"testing"
)

// An exchange between Hadoop 3.4.2's client and server.
const (
	javaNonce    = "csUzSjkzt7sg54OzZfguaIX1tWzcOEZrD53SeEKN"
	javaResponse = `charset=utf-8,username="Cg0KCQgBEIDQlf+8MRABEPv//////////wE=",realm="default",nonce="` + javaNonce +
		`",nc=00000001,cnonce="dahjNLr4XV2jo3GY2fsYKQpSxIq+OaD58SLN4+rD",digest-uri="/default",maxbuf=65536,response=85586a0983ec68b4f4bb6c7c34b8854e,qop=auth`
	javaProof = "rspauth=1b76eaf93443fa432eaa56679553b012"
)

var javaPassword, _ = base64.StdEncoding.DecodeString("d6N3WIIRRfBPhY9Iqu2ldB2ul1I=")

func serverWith(nonce string) Exchange {
	return &digestServer{digest: digest{nonce: nonce}, password: func([]byte) ([]byte, error) { return javaPassword, nil }}
}

func TestServerAnswersAsJavaDoes(t *testing.T) {
	if proof, done, err := serverWith(javaNonce).Step([]byte(javaResponse)); string(proof) != javaProof || !done || err != nil {
		t.Errorf("got %s, %t, %v", proof, done, err)
	}
	if _, _, err := serverWith("another").Step([]byte(javaResponse)); err == nil {
		t.Error("a response was accepted again under another challenge")
	}
}

func TestClientWantsTheServersProof(t *testing.T) {
	client := NewDigestClient(nil, []byte("id"), javaPassword)
	if _, _, err := client.Step([]byte(`nonce="n"`)); err != nil {
		t.Fatal(err)
	}
	if _, done, err := client.Step([]byte(javaProof)); done || err == nil {
		t.Error("a proof from another exchange was accepted")
	}
}

func layers(protection Protection, cipher string) (client, server Layer) {
	d := digest{protection: protection, cipher: cipher}
	return d.layer(toServer, toClient), d.layer(toClient, toServer)
}

func TestLayersNoticeEveryChange(t *testing.T) {
	plain := []byte("a message of some length")
	for _, d := range []digest{{protection: Integrity}, {protection: Privacy, cipher: "3des"}, {protection: Privacy, cipher: "rc4"}} {
		name := fmt.Sprint(d.protection, " ", d.cipher)
		client, server := layers(d.protection, d.cipher)
		wrapped, _ := client.Wrap(plain)
		if got, err := server.Unwrap(wrapped); err != nil || !bytes.Equal(got, plain) || bytes.Contains(wrapped, plain) != (d.protection == Integrity) {
			t.Errorf("%s: %q travelled as %q, with error %v", name, got, wrapped, err)
		}
		if _, err := server.Unwrap(wrapped); err == nil {
			t.Errorf("%s: a replay passed", name)
		}
		if _, err := client.Unwrap(wrapped); err == nil {
			t.Errorf("%s: a reflection passed", name)
		}
		for i := range wrapped {
			_, server := layers(d.protection, d.cipher)
			altered := bytes.Clone(wrapped)
			altered[i] ^= 1
			if _, err := server.Unwrap(altered); err == nil {
				t.Errorf("%s: a change to byte %d passed", name, i)
			}
		}
	}
}

func FuzzDigest(f *testing.F) {
	f.Add([]byte(javaResponse))
	f.Add([]byte(`realm="default",nonce="a\"b,c",qop="auth,auth-conf",cipher="rc4",algorithm=md5-sess`))
	f.Fuzz(func(t *testing.T, message []byte) {
		if _, done, _ := serverWith("never seen").Step(message); done {
			t.Error("the server accepted a stranger")
		}
		if _, done, _ := NewDigestClient(Protections{Privacy, Authentication}, nil, javaPassword).Step(message); done {
			t.Error("the client was satisfied by a challenge")
		}
		for _, cipher := range ciphers {
			_, server := layers(Privacy, cipher)
			if _, err := server.Unwrap(message); err == nil {
				t.Error("a forged message was unwrapped")
			}
		}
	})
}
