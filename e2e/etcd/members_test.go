//go:build interop

package etcd

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"heddle/e2e/harness"
)

// A deployment is three members of etcd that demand certificates of their clients and
// of each other. All that passes between its parties goes through relays, which can hold it up.
type deployment struct {
	*harness.Cluster
	t       *testing.T
	ca      tls.Certificate
	certs   map[string]tls.Certificate
	members []*member
	apart   atomic.Pointer[[]string] // the parties that are cut off from the rest
}

type member struct {
	*harness.Process
	name, address string
	client        *clientv3.Client
}

func deploy(t *testing.T, flags ...string) *deployment {
	d := &deployment{Cluster: harness.New(t), t: t, certs: map[string]tls.Certificate{}}
	d.cutOff()
	t.Cleanup(func() { d.cutOff() })
	for _, name := range []string{"ca", "e1", "e2", "e3", "rm1", "rm2", "operator"} {
		d.issue(name)
	}
	var peers, advertised, initial []string
	for i, name := range []string{"e1", "e2", "e3"} {
		d.members, peers = append(d.members, &member{name: name, address: harness.FreeAddr(t)}), append(peers, harness.FreeAddr(t))
		advertised = append(advertised, "https://"+d.peerRelay(name, peers[i]))
		initial = append(initial, name+"="+advertised[i])
	}
	for i, m := range d.members {
		cert, key, ca := d.file(m.name+".crt"), d.file(m.name+".key"), d.file("ca.crt")
		m.Process = d.Command("etcd", append([]string{
			"--name", m.name, "--data-dir", d.file(m.name), "--logger", "zap", "--log-level", "error", "--initial-cluster", strings.Join(initial, ","),
			"--listen-client-urls", "https://" + m.address, "--advertise-client-urls", "https://" + m.address,
			"--listen-peer-urls", "https://" + peers[i], "--initial-advertise-peer-urls", advertised[i],
			"--client-cert-auth", "--cert-file", cert, "--key-file", key, "--trusted-ca-file", ca,
			"--peer-client-cert-auth", "--peer-cert-file", cert, "--peer-key-file", key, "--peer-trusted-ca-file", ca,
		}, flags...)...).Start()
		var err error
		m.client, err = clientv3.New(clientv3.Config{Endpoints: []string{m.address}, TLS: d.tlsOf("operator"), Logger: zap.NewNop()})
		must(t, err)
		t.Cleanup(func() { _ = m.client.Close() })
	}
	d.whole()
	return d
}

func (d *deployment) file(name string) string { return filepath.Join(d.Dir, name) }

// issue writes NAME.crt and NAME.key. The first is the authority of the rest.
func (d *deployment) issue(name string) {
	public, key, err := ed25519.GenerateKey(nil)
	must(d.t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(24 * time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		BasicConstraintsValid: true, IsCA: d.ca.Leaf == nil,
	}
	if template.IsCA {
		d.ca = tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, d.ca.Leaf, public, d.ca.PrivateKey)
	must(d.t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(key)
	must(d.t, err)
	must(d.t, os.WriteFile(d.file(name+".crt"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))
	must(d.t, os.WriteFile(d.file(name+".key"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret}), 0o600))
	d.certs[name], err = tls.LoadX509KeyPair(d.file(name+".crt"), d.file(name+".key"))
	must(d.t, err)
}

func (d *deployment) tlsOf(name string) *tls.Config {
	trusted := x509.NewCertPool()
	trusted.AddCert(d.certs["ca"].Leaf)
	return &tls.Config{Certificates: []tls.Certificate{d.certs[name]}, RootCAs: trusted, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert}
}

// whole waits until every member serves, and returns etcd's own leader.
func (d *deployment) whole() (leader *member) {
	harness.Eventually(d.t, "every member of etcd to serve", func() error {
		ctx, cancel := context.WithTimeout(d.t.Context(), 3*time.Second)
		defer cancel()
		leader = nil
		for _, m := range d.members {
			if _, err := m.client.Get(ctx, "any"); err != nil {
				return fmt.Errorf("%s: %w", m.name, err)
			}
			if status, err := m.client.Status(ctx, m.address); err == nil && status.Leader == status.Header.MemberId {
				leader = m
			}
		}
		if leader == nil {
			return errors.New("none leads")
		}
		return nil
	})
	return leader
}

// etcdctl runs the command as the operator.
func (d *deployment) etcdctl(args ...string) string {
	var endpoints []string
	for _, m := range d.members {
		endpoints = append(endpoints, "https://"+m.address)
	}
	return d.Command("etcdctl", append(args, "--command-timeout=2m")...).With("ETCDCTL_ENDPOINTS="+strings.Join(endpoints, ","),
		"ETCDCTL_CACERT="+d.file("ca.crt"), "ETCDCTL_CERT="+d.file("operator.crt"), "ETCDCTL_KEY="+d.file("operator.key")).OK()
}

// cutOff parts these parties from the others: nothing gets through, and nothing is refused.
func (d *deployment) cutOff(parties ...string) { d.apart.Store(&parties) }

// clientRelay carries a manager's connections to a member, with their TLS untouched.
func (d *deployment) clientRelay(manager string, to *member) string {
	return d.listen(func(near net.Conn) {
		if far, err := net.Dial("tcp", to.address); err == nil {
			d.join(near, far, manager, to.name)
		}
	})
}

// peerRelay carries members' connections to one of them. Only its certificate tells who calls.
func (d *deployment) peerRelay(name, address string) string {
	return d.listen(func(socket net.Conn) {
		near := tls.Server(socket, d.tlsOf(name))
		if near.Handshake() != nil {
			return
		}
		caller := near.ConnectionState().PeerCertificates[0].Subject.CommonName
		if far, err := tls.Dial("tcp", address, d.tlsOf(caller)); err == nil {
			d.join(near, far, caller, name)
		}
	})
}

func (d *deployment) listen(serve func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(d.t, err)
	d.t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func(conn net.Conn) {
				defer conn.Close()
				serve(conn)
			}(conn)
		}
	}()
	return listener.Addr().String()
}

func (d *deployment) join(near, far net.Conn, a, b string) {
	carry := func(to, from net.Conn) {
		defer to.Close()
		_, _ = io.Copy(writerFunc(func(p []byte) (int, error) {
			for slices.Contains(*d.apart.Load(), a) != slices.Contains(*d.apart.Load(), b) {
				time.Sleep(20 * time.Millisecond)
			}
			return to.Write(p)
		}), from)
	}
	go carry(near, far)
	carry(far, near)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
