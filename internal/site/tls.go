package site

import (
	"strings"

	"heddle/internal/auth/security"
	"heddle/internal/hadoop/conf"
)

// readKeyStores reads ssl-server.xml and ssl-client.xml. Installers write both
// whether or not TLS is on, so a store is opened only when something needs it.
func (s *Site) readKeyStores(r *conf.Reader, web *security.Web) {
	server, client := s.withFile(r.String("hadoop.ssl.server.conf", "ssl-server.xml")), s.withFile(r.String("hadoop.ssl.client.conf", "ssl-client.xml"))
	web.KeyStore = readKeyStore(server, "ssl.server.keystore.")
	if !s.HTTPS {
		return
	}
	if web.TrustStore = readKeyStore(client, "ssl.client.truststore."); web.TrustStore.Location.Value == "" {
		web.TrustStore = readKeyStore(server, "ssl.server.truststore.")
	}
	r.Report(append(server.Problems(), client.Problems()...)...)
}

func readKeyStore(r *conf.Reader, prefix string) security.KeyStore {
	location, _ := r.Lookup(prefix + "location")
	location.Key = prefix + "location"
	password := func(key string) conf.Property {
		p, set := r.Untrimmed(key)
		if !set {
			p = conf.Property{Key: key, Source: conf.Source{File: location.File}}
		}
		return p
	}
	store := security.KeyStore{Location: location, Password: password(prefix + "password")}
	if strings.HasSuffix(prefix, ".keystore.") {
		store.KeyPassword = password(prefix + "keypassword")
	}
	return store
}
