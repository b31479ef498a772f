package security

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"
)

// TLS returns the configuration of an HTTP server, or nil if it is to speak plain HTTP.
func (p *Provider) TLS() *tls.Config { return p.serverTLS.Clone() }

func (p *Provider) loadTLS(role Role) error {
	web := p.settings.Web
	if web.Authority != "" {
		roots, err := trust(web.Authority)
		if err != nil {
			return fmt.Errorf("heddle.tls.ca: %w", err)
		}
		p.transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	if role == Client || !web.HTTPS {
		return nil
	}
	if web.Certificate == "" || web.Key == "" {
		return errors.New("yarn.http.policy asks for HTTPS: set heddle.tls.certificate and heddle.tls.key to PEM files; Java key stores are not read")
	}
	pair := &keyPair{certificate: web.Certificate, key: web.Key}
	if _, err := pair.get(nil); err != nil {
		return fmt.Errorf("heddle.tls.certificate and heddle.tls.key: %w", err)
	}
	p.serverTLS = &tls.Config{GetCertificate: pair.get}
	return nil
}

func trust(path string) (*x509.CertPool, error) {
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return roots, nil
}

// keyPair reads its files again each minute, so that a renewed certificate
// needs no restart. While they are unreadable, the last good one stays.
type keyPair struct {
	certificate, key string

	mu     sync.Mutex
	loaded *tls.Certificate
	read   time.Time
}

func (k *keyPair) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if time.Since(k.read) > time.Minute {
		pair, err := tls.LoadX509KeyPair(k.certificate, k.key)
		if err == nil {
			k.loaded = &pair
		} else if k.loaded == nil {
			return nil, err
		}
		k.read = time.Now()
	}
	return k.loaded, nil
}
