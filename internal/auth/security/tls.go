package security

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
	"sync"
	"time"

	"heddle/internal/hadoop/conf"
)

// TLS returns the configuration of an HTTP server, or nil if it is to speak plain HTTP.
func (p *Provider) TLS() *tls.Config { return p.serverTLS.Clone() }

// ServerTLS returns the configuration of a server that speaks TLS, whether or not the web servers do.
func (p *Provider) ServerTLS() (*tls.Config, error) { return p.settings.Web.ServerTLS() }

func (p *Provider) loadTLS(role Role) error {
	web := p.settings.Web
	roots, err := web.roots()
	if roots != nil {
		p.transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	if role == Client || !web.HTTPS {
		return err
	}
	var serverErr error
	p.serverTLS, serverErr = web.ServerTLS()
	return errors.Join(err, serverErr)
}

// ServerTLS loads this machine's certificate: from heddle's own keys if they are set, or else from ssl-server.xml.
func (w Web) ServerTLS() (*tls.Config, error) {
	pair := &keyPair{load: w.KeyStore.keyPair}
	switch {
	case w.Certificate != "" || w.Key != "":
		pair.load = w.pemKeyPair
	case w.KeyStore.Location.Value == "":
		return nil, refusal(w.KeyStore.Location.Key, "yarn.http.policy or mapreduce.shuffle.ssl.enabled asks for TLS; "+
			"name a key store in ssl-server.xml, or PEM files in heddle.tls.certificate and heddle.tls.key")
	}
	if _, err := pair.get(nil); err != nil {
		return nil, err
	}
	return &tls.Config{GetCertificate: pair.get}, nil
}

func (w Web) pemKeyPair() (tls.Certificate, error) {
	pair, err := tls.LoadX509KeyPair(w.Certificate, w.Key)
	if err != nil {
		return pair, refusal("heddle.tls.certificate", "this and heddle.tls.key must name PEM files: %v", err)
	}
	return pair, nil
}

// roots returns nil if the machine's own will do.
func (w Web) roots() (*x509.CertPool, error) {
	if w.Authority == "" && w.TrustStore.Location.Value == "" {
		return nil, nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	if w.Authority == "" {
		certificates, err := w.TrustStore.trusted()
		for _, c := range certificates {
			roots.AddCert(c)
		}
		return roots, err
	}
	pem, err := os.ReadFile(w.Authority)
	if err != nil {
		return nil, refusal("heddle.tls.ca", "%v", err)
	}
	if !roots.AppendCertsFromPEM(pem) {
		return nil, refusal("heddle.tls.ca", "%s holds no PEM certificate", w.Authority)
	}
	return roots, nil
}

// refusal is an error about a key, whose line the site can add.
func refusal(key, format string, args ...any) error {
	return conf.Problems{conf.Property{Key: key}.Errorf(format, args...)}
}

// keyPair reads its files again each minute, so that a renewed certificate
// needs no restart. While they are unreadable, the last good one stays.
type keyPair struct {
	load func() (tls.Certificate, error)

	mu     sync.Mutex
	loaded *tls.Certificate
	read   time.Time
}

func (k *keyPair) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if time.Since(k.read) > time.Minute {
		pair, err := k.load()
		if err == nil {
			k.loaded = &pair
		} else if k.loaded == nil {
			return nil, err
		}
		k.read = time.Now()
	}
	return k.loaded, nil
}
