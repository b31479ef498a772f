package security

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/sha1" //nolint:gosec // the JKS format's own checksum
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"

	"heddle/internal/hadoop/conf"
)

// KeyStore is a Java key store, as ssl-server.xml or ssl-client.xml describes it.
type KeyStore struct {
	Location, Password, KeyPassword conf.Property
}

// Java tells the formats apart by their first bytes too, whatever a store's stated type.
var jksMagic, jceksMagic = []byte{0xfe, 0xed, 0xfe, 0xed}, []byte{0xce, 0xce, 0xce, 0xce}

func (k KeyStore) read() ([]byte, error) {
	data, err := os.ReadFile(k.Location.Value)
	if err != nil {
		return nil, conf.Problems{k.Location.Errorf("%v; put the store there and let this user read it, or correct the path", err)}
	}
	if bytes.HasPrefix(data, jceksMagic) {
		return nil, k.unusable(errors.New("it is of type JCEKS"))
	}
	return data, nil
}

func (k KeyStore) unusable(err error) error {
	return conf.Problems{k.Location.Errorf("cannot use %s: %v; make a PKCS12 store of it with keytool -importkeystore", k.Location.Value, err)}
}

func (k KeyStore) wrong(password conf.Property) error {
	return conf.Problems{password.Errorf("does not open %s; give the password that keytool takes, in this key itself, since heddle reads no credential provider", k.Location.Value)}
}

// keyPair returns the store's private key, with its chain.
func (k KeyStore) keyPair() (pair tls.Certificate, err error) {
	data, err := k.read()
	if err != nil {
		return pair, err
	}
	if bytes.HasPrefix(data, jksMagic) {
		return k.jksKeyPair(data)
	}
	key, first, others, err := pkcs12.DecodeChain(data, k.Password.Value)
	if err != nil {
		return pair, k.explainPKCS12(err)
	}
	// Certificates that the store merely trusts may come before the key's own.
	all, signer := append(others, first), key.(crypto.Signer)
	own := slices.IndexFunc(all, func(c *x509.Certificate) bool {
		return signer.Public().(interface{ Equal(crypto.PublicKey) bool }).Equal(c.PublicKey)
	})
	if own < 0 {
		return pair, k.unusable(errors.New("it has no certificate for its key"))
	}
	for pair.PrivateKey = key; own >= 0; {
		last := all[own]
		pair.Certificate, all = append(pair.Certificate, last.Raw), slices.Delete(all, own, own+1)
		own = slices.IndexFunc(all, func(c *x509.Certificate) bool { return bytes.Equal(c.RawSubject, last.RawIssuer) })
	}
	return pair, nil
}

func (k KeyStore) explainPKCS12(err error) error {
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return k.wrong(k.Password)
	}
	return k.unusable(fmt.Errorf("it is no JKS store, and as PKCS12: %w", err))
}

func (k KeyStore) openJKS(data []byte) (keystore.KeyStore, error) {
	store := keystore.New(keystore.WithOrderedAliases())
	err := store.Load(bytes.NewReader(data), []byte(k.Password.Value))
	switch {
	case err == nil:
		return store, nil
	case err.Error() == "got invalid digest":
		return store, k.wrong(k.Password)
	}
	return store, k.unusable(err)
}

func (k KeyStore) jksKeyPair(data []byte) (pair tls.Certificate, err error) {
	store, err := k.openJKS(data)
	if err != nil {
		return pair, err
	}
	aliases := store.Aliases()
	i := slices.IndexFunc(aliases, store.IsPrivateKeyEntry)
	if i < 0 {
		return pair, conf.Problems{k.Location.Errorf("%s holds no private key; name the server's key store, and not its trust store", k.Location.Value)}
	}
	entry, err := store.GetPrivateKeyEntry(aliases[i], []byte(cmp.Or(k.KeyPassword.Value, k.Password.Value)))
	if err != nil {
		return pair, k.wrong(k.KeyPassword)
	}
	if pair.PrivateKey, err = x509.ParsePKCS8PrivateKey(entry.PrivateKey); err != nil {
		return pair, k.unusable(err)
	}
	for _, c := range entry.CertificateChain {
		pair.Certificate = append(pair.Certificate, c.Content)
	}
	return pair, nil
}

// trusted returns the certificates that Java would trust from the store: those of its keys too.
func (k KeyStore) trusted() ([]*x509.Certificate, error) {
	data, err := k.read()
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(data, jksMagic) {
		return k.jksTrusted(data)
	}
	if _, first, others, err := pkcs12.DecodeChain(data, k.Password.Value); err == nil {
		return append(others, first), nil
	}
	certificates, err := pkcs12.DecodeTrustStore(data, k.Password.Value)
	if err != nil {
		return nil, k.explainPKCS12(err)
	}
	return certificates, nil
}

func (k KeyStore) jksTrusted(data []byte) (certificates []*x509.Certificate, err error) {
	// Java skips the checksum of a trust store that has no password. The library
	// cannot, so it is given the one that the empty password yields.
	if end := len(data) - sha1.Size; k.Password.Value == "" && end > 0 {
		sum := sha1.Sum(append([]byte("Mighty Aphrodite"), data[:end]...)) //nolint:gosec // see the import
		copy(data[end:], sum[:])
	}
	store, err := k.openJKS(data)
	if err != nil {
		return nil, err
	}
	for _, alias := range store.Aliases() {
		entry, _ := store.GetTrustedCertificateEntry(alias) // it is one kind of entry or the other
		if chain, _ := store.GetPrivateKeyEntryCertificateChain(alias); len(chain) > 0 {
			entry.Certificate = chain[0]
		}
		// A copy of Java's cacerts holds some that Go cannot parse, and no server of the cluster needs.
		if c, err := x509.ParseCertificate(entry.Certificate.Content); err == nil {
			certificates = append(certificates, c)
		}
	}
	return certificates, nil
}
