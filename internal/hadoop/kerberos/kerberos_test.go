package kerberos

import (
	"bytes"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"

	"heddle/internal/hadoop/sasl"
)

const testRealm = "EXAMPLE.COM"

var manager = Principal{"rm", "host", testRealm}

// A kdc issues tickets without a network.
type kdc struct {
	keys *keytab.Keytab
	path string
}

func newKDC(t testing.TB, password string) kdc {
	k := kdc{keytab.New(), filepath.Join(t.TempDir(), "keytab")}
	err := errors.Join(
		k.keys.AddEntry("rm/host", testRealm, password, time.Now(), 1, etypeID.AES256_CTS_HMAC_SHA1_96),
		k.keys.AddEntry("other/host", testRealm, password, time.Now(), 1, etypeID.AES256_CTS_HMAC_SHA1_96))
	data, _ := k.keys.Marshal()
	if err := errors.Join(err, os.WriteFile(k.path, data, 0o600)); err != nil {
		t.Fatal(err)
	}
	return k
}

func (k kdc) acceptor() *Acceptor { return Realm{config.New()}.NewAcceptor(manager, k.path) }

func (k kdc) issue(t testing.TB, service Principal, lifetime time.Duration) ticket {
	issued, start := ticket{client: Principal{Service: "ann"}.components(), realm: testRealm}, time.Now().UTC().Add(-2*time.Hour)
	end := time.Now().UTC().Add(lifetime)
	var err error
	issued.Ticket, issued.key, err = messages.NewTicket(issued.client, testRealm, service.components(), testRealm,
		types.NewKrbFlags(), k.keys, etypeID.AES256_CTS_HMAC_SHA1_96, 1, start, start, end, end)
	if err != nil {
		t.Fatal(err)
	}
	return issued
}

func converse(client, server sasl.Exchange) (err error) {
	var message []byte
	for done := false; !done && err == nil; {
		if message, _, err = client.Step(message); err == nil {
			message, done, err = server.Step(message)
		}
	}
	return err
}

func TestProtectedConversation(t *testing.T) {
	k, plain := newKDC(t, "key"), []byte("a message of some length")
	for _, level := range []sasl.Protection{sasl.Integrity, sasl.Privacy} {
		var name string
		client := &gssClient{agreement: agreement{accepted: sasl.Protections{level}}, ticket: k.issue(t, manager, time.Hour)}
		server := k.acceptor().Accept(sasl.Protections{sasl.Authentication, sasl.Integrity, sasl.Privacy}, &name)
		if err := converse(client, server); err != nil || name != "ann@"+testRealm {
			t.Fatalf("%s: the client is %q, with error %v", level, name, err)
		}
		wrapped, _ := client.Layer().Wrap(plain)
		reader := server.Layer().(*layer)
		for i := range wrapped {
			altered, fresh := bytes.Clone(wrapped), *reader
			altered[i] ^= 1
			if _, err := fresh.Unwrap(altered); err == nil {
				t.Errorf("%s: a change to byte %d passed", level, i)
			}
		}
		if got, err := reader.Unwrap(wrapped); err != nil || !bytes.Equal(got, plain) || bytes.Contains(wrapped, plain) != (level == sasl.Integrity) {
			t.Errorf("%s: %q travelled as %q, with error %v", level, got, wrapped, err)
		}
		if _, err := reader.Unwrap(wrapped); err == nil {
			t.Errorf("%s: a replay passed", level)
		}
	}
}

func TestRefusedTickets(t *testing.T) {
	k := newKDC(t, "key")
	for want, issued := range map[string]ticket{
		"has expired":         k.issue(t, manager, -time.Hour),
		"this server is rm":   k.issue(t, Principal{"other", "host", testRealm}, time.Hour),
		"error decrypting":    newKDC(t, "forged").issue(t, manager, time.Hour),
		"share no level of h": k.issue(t, manager, time.Hour),
	} {
		err := converse(&gssClient{ticket: issued}, k.acceptor().Accept(sasl.Protections{sasl.Privacy}, new("")))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
}

func TestNegotiateTrustsOnlyTheTicketAndOnlyOnce(t *testing.T) {
	k, header := newKDC(t, "key"), http.Header{}
	acceptor, issued := k.acceptor(), k.issue(t, manager, time.Hour)
	issued.realm = "ADMINS.EXAMPLE.COM"
	if err := issued.authorize(header); err != nil {
		t.Fatal(err)
	}
	if client, proof, err := acceptor.Negotiate(header.Get("Authorization")); client != "ann@"+testRealm || proof == "" || err != nil {
		t.Errorf("got %q, %q, %v", client, proof, err)
	}
	if _, _, err := acceptor.Negotiate(header.Get("Authorization")); err == nil {
		t.Error("a replay passed")
	}
}

func TestKeytabErrorsShowNamesAndNoKeys(t *testing.T) {
	k := newKDC(t, "key")
	_, err := FindInKeytab(k.path, Principal{"rm", HostPlaceholder, testRealm}, []string{"elsewhere"})
	if want := "no key for rm/elsewhere@EXAMPLE.COM; it holds other/host@EXAMPLE.COM, rm/host@EXAMPLE.COM"; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v; want %q", err, want)
	}
	if err := os.Truncate(k.path, 100); err != nil {
		t.Fatal(err)
	}
	if _, err := FindInKeytab(k.path, manager, nil); err == nil || err.Error() != k.path+" is not a keytab" {
		t.Errorf("a damaged keytab gave %q", err)
	}
}

func FuzzAcceptor(f *testing.F) {
	acceptor := newKDC(f, "key").acceptor()
	_, forged, _ := newKDC(f, "forged").issue(f, manager, time.Hour).initiate()
	f.Add(forged)
	f.Fuzz(func(t *testing.T, token []byte) {
		if open, err := acceptor.accept(token); err == nil {
			t.Errorf("a token made without the key passed for %s", open.client)
		}
	})
}
