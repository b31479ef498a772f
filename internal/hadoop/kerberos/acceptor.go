package kerberos

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/jcmturner/gofork/encoding/asn1"
	"github.com/jcmturner/gokrb5/v8/asn1tools"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/iana"
	"github.com/jcmturner/gokrb5/v8/iana/asnAppTag"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/iana/msgtype"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

// Acceptor checks the tickets that clients present to one principal.
type Acceptor struct {
	principal Principal
	keytab    string // read for each ticket, so that keys can be changed while running
	skew      time.Duration
	seen      replays
}

// NewAcceptor returns an acceptor for p. If its host is HostPlaceholder, that
// is any host for which the keytab has a key.
func (r Realm) NewAcceptor(p Principal, keytab string) *Acceptor {
	return &Acceptor{principal: p, keytab: keytab, skew: r.config.LibDefaults.Clockskew}
}

// Service returns the two components of the acceptor's principal.
func (a *Acceptor) Service() (name, host string) { return a.principal.Service, a.principal.Host }

// acceptance is a server's view of an open context.
type acceptance struct {
	client        string
	reply         []byte // nil unless the client asked the server to prove itself
	key           types.EncryptionKey
	sent, receive int64 // the first sequence numbers
}

func (a *Acceptor) accept(token []byte) (_ acceptance, err error) {
	defer contain("the Kerberos ticket", &err)
	request, err := a.verify(token)
	if err != nil {
		return acceptance{}, err
	}
	// The name comes from the ticket: the client itself wrote the authenticator's.
	sealed, authenticator := request.Ticket.DecryptedEncPart, request.Authenticator
	if strings.ContainsAny(strings.Join(sealed.CName.NameString, ""), "/@") {
		return acceptance{}, errors.New("the client's principal has / or @ inside a component")
	}
	result := acceptance{
		client: sealed.CName.PrincipalNameString() + "@" + sealed.CRealm,
		key:    sealed.Key, sent: authenticator.SeqNumber, receive: authenticator.SeqNumber,
	}
	if len(authenticator.SubKey.KeyValue) > 0 {
		result.key = authenticator.SubKey
	}
	if types.IsFlagSet(&request.APOptions, flags.APOptionMutualRequired) {
		result.sent = 1 + rand.Int64N(1<<30)
		result.reply, err = reply(sealed.Key, messages.EncAPRepPart{CTime: authenticator.CTime, Cusec: authenticator.Cusec, SequenceNumber: result.sent})
	}
	return result, err
}

func (a *Acceptor) verify(token []byte) (*messages.APReq, error) {
	message, err := unframe(requestToken, token)
	if err != nil {
		return nil, err
	}
	var request messages.APReq
	if err := request.Unmarshal(message); err != nil {
		return nil, err
	}
	named := request.Ticket.SName.PrincipalNameString() + "@" + request.Ticket.Realm
	if service, err := ParsePrincipal(named); err != nil || !a.principal.Covers(service) {
		return nil, fmt.Errorf("the Kerberos ticket is for %.200q, and this server is %s", named, a.principal)
	}
	keys, err := loadKeytab(a.keytab)
	if err != nil {
		return nil, err
	}
	if valid, err := request.Verify(keys, a.skew, types.HostAddress{}, nil); err != nil || !valid {
		return nil, fmt.Errorf("the Kerberos ticket is not valid: %w", err)
	}
	if a.seen.repeated(request.EncryptedAuthenticator.Cipher, 2*a.skew) {
		return nil, errors.New("the Kerberos request is a replay")
	}
	return &request, nil
}

func reply(sessionKey types.EncryptionKey, part messages.EncAPRepPart) ([]byte, error) {
	plain, err := asn1.Marshal(part)
	if err != nil {
		return nil, err
	}
	sealed, err := crypto.GetEncryptedData(asn1tools.AddASNAppTag(plain, asnAppTag.EncAPRepPart), sessionKey, keyusage.AP_REP_ENCPART, 0)
	if err != nil {
		return nil, err
	}
	message, err := asn1.Marshal(messages.APRep{PVNO: iana.PVNO, MsgType: msgtype.KRB_AP_REP, EncPart: sealed})
	return frame(replyToken, asn1tools.AddASNAppTag(message, asnAppTag.APREP)), err
}

// replays remembers authenticators for at least as long as they are valid.
type replays struct {
	mu            sync.Mutex
	recent, older map[[sha256.Size]byte]bool
	turned        time.Time
}

func (r *replays) repeated(authenticator []byte, window time.Duration) bool {
	sum := sha256.Sum256(authenticator)
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.turned) > window {
		r.older, r.recent, r.turned = r.recent, map[[sha256.Size]byte]bool{}, time.Now()
	}
	seen := r.recent[sum] || r.older[sum]
	r.recent[sum] = true
	return seen
}
