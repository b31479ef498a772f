package harness

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Realm is the Kerberos realm of the tests.
const Realm = "HEDDLE.TEST"

const krb5Conf = `[libdefaults]
 default_realm = %[1]s
 dns_lookup_kdc = false
 dns_canonicalize_hostname = false
 rdns = false
 udp_preference_limit = 1
[realms]
 %[1]s = {
  kdc = %[2]s
 }
`

const kdcConf = `[kdcdefaults]
 kdc_listen = %[2]s
 kdc_tcp_listen = %[2]s
[realms]
 %[1]s = {
  database_name = %[3]s/principals
  key_stash_file = %[3]s/stash
 }
[logging]
 default = STDERR
`

// A KDC is MIT's, with a keytab for each daemon and user.
type KDC struct {
	*Process
	dir string
}

// Kerberos starts a KDC, and sets up the conf folder's daemons, HDFS included,
// to use it. The manager and agents are the user yarn, and HDFS the user hdfs.
func (c *Cluster) Kerberos(users ...string) *KDC {
	c.t.Helper()
	k, address := &KDC{dir: filepath.Join(c.Dir, "kdc")}, FreeAddr(c.t)
	must(c.t, os.Mkdir(k.dir, 0o755))
	must(c.t, os.WriteFile(k.Config(), fmt.Appendf(nil, krb5Conf, Realm, address), 0o644))
	must(c.t, os.WriteFile(k.dir+"/kdc.conf", fmt.Appendf(nil, kdcConf, Realm, address, k.dir), 0o644))
	java := "JAVA_TOOL_OPTIONS=-Djava.security.krb5.conf=" + k.Config()
	c.Env = append(c.Env, "KRB5_CONFIG="+k.Config(), "KRB5_KDC_PROFILE="+k.dir+"/kdc.conf", k.Ticket("nobody"), java)

	var script strings.Builder
	add := func(principal, keytab string) {
		fmt.Fprintf(&script, "addprinc -randkey +requires_preauth %s\nktadd -k %s %[1]s\n", principal, k.Keytab(keytab))
	}
	for _, service := range []string{"rm", "nm", "hdfs", "HTTP"} {
		add(service+"/localhost", service)
	}
	add("HTTP/127.0.0.1", "HTTP")
	for _, user := range users {
		add(user, user)
	}
	c.Command("/usr/sbin/kdb5_util", "create", "-s", "-P", rand.Text()).OK()
	admin := c.Command("/usr/sbin/kadmin.local")
	admin.Stdin = script.String()
	admin.OK()
	k.Process = c.Command("/usr/sbin/krb5kdc", "-n").Serve(Listening(address))
	for _, user := range users {
		c.Command("kinit", "-kt", k.Keytab(user), user).With(k.Ticket(user)).OK()
	}
	c.useKerberos(k, java)
	return k
}

func (c *Cluster) useKerberos(k *KDC, java string) {
	c.SetIn(CoreSite,
		"hadoop.security.authentication", "kerberos",
		"hadoop.security.auth_to_local", "RULE:[2:$1@$0]([rn]m@"+Realm+")s/.*/yarn/ DEFAULT",
		"hadoop.http.authentication.type", "kerberos",
		"hadoop.http.filter.initializers", "org.apache.hadoop.security.AuthenticationFilterInitializer",
		"hadoop.http.authentication.kerberos.principal", "*",
		"hadoop.http.authentication.kerberos.keytab", k.Keytab("HTTP"),
	)
	c.Set(
		"yarn.resourcemanager.principal", "rm/_HOST@"+Realm, "yarn.resourcemanager.keytab", k.Keytab("rm"),
		"yarn.nodemanager.principal", "nm/_HOST@"+Realm, "yarn.nodemanager.keytab", k.Keytab("nm"),
		"yarn.nodemanager.admin-env", java,
	)
	c.SetIn(HDFSSite,
		"dfs.namenode.kerberos.principal", "hdfs/localhost@"+Realm, "dfs.namenode.keytab.file", k.Keytab("hdfs"),
		"dfs.datanode.kerberos.principal", "hdfs/localhost@"+Realm, "dfs.datanode.keytab.file", k.Keytab("hdfs"),
		"dfs.block.access.token.enable", "true",
		"dfs.data.transfer.protection", "privacy",
		"dfs.encrypt.data.transfer.cipher.suites", "AES/CTR/NoPadding",
		"ignore.secure.ports.for.testing", "true",
	)
}

// Config returns the path of krb5.conf.
func (k *KDC) Config() string { return filepath.Join(k.dir, "krb5.conf") }

// Keytab returns the path of the keytab of a user, or of rm, nm, hdfs or HTTP.
func (k *KDC) Keytab(name string) string { return filepath.Join(k.dir, name+".keytab") }

// Ticket returns the NAME=value that makes a command act as a user.
func (k *KDC) Ticket(user string) string {
	return "KRB5CCNAME=FILE:" + filepath.Join(k.dir, user+".ticket")
}

// TLS makes heddle's web servers speak HTTPS, on the ports that they would have
// had, and returns the path of their self-signed certificate.
func (c *Cluster) TLS() string {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(c.t, err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	template.Subject.CommonName = "localhost"
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(c.t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(c.t, err)
	path := c.WriteFile("certificate.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	c.Set(
		"yarn.http.policy", "HTTPS_ONLY",
		"yarn.nodemanager.webapp.https.address", c.Get("yarn.nodemanager.webapp.address"),
		"heddle.tls.certificate", path, "heddle.tls.ca", path,
		"heddle.tls.key", c.WriteFile("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))),
	)
	for _, id := range []string{"", ".rm1", ".rm2"} {
		c.Set("yarn.resourcemanager.webapp.https.address"+id, c.Get(WebAddress+id))
	}
	return path
}
