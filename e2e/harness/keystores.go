package harness

import "path/filepath"

// KeyStores has keytool make a key store and a trust store of the given type,
// JKS or PKCS12, and names them in ssl-server.xml and ssl-client.xml.
func (c *Cluster) KeyStores(kind string) {
	keys, trust, certificate := filepath.Join(c.Dir, "keys."+kind), filepath.Join(c.Dir, "trust."+kind), filepath.Join(c.Dir, kind+".crt")
	keyPassword := map[string]string{"JKS": "key-secret", "PKCS12": "store-secret"}[kind]
	keytool := func(store, password string, args ...string) {
		c.Command("keytool", append(args, "-J-XX:TieredStopAtLevel=1", "-noprompt", "-alias", "node", "-storetype", kind, "-keystore", store, "-storepass", password)...).OK()
	}
	keytool(keys, "store-secret", "-genkeypair", "-keyalg", "RSA", "-keypass", keyPassword, "-dname", "CN=localhost", "-ext", "SAN=dns:localhost,ip:127.0.0.1")
	keytool(keys, "store-secret", "-exportcert", "-file", certificate)
	keytool(trust, "trust-secret", "-importcert", "-file", certificate)
	c.SetIn("ssl-server.xml", "ssl.server.keystore.location", keys, "ssl.server.keystore.type", kind,
		"ssl.server.keystore.password", "store-secret", "ssl.server.keystore.keypassword", keyPassword)
	c.SetIn("ssl-client.xml", "ssl.client.truststore.location", trust, "ssl.client.truststore.type", kind, "ssl.client.truststore.password", "trust-secret")
}
