//go:build interop

package sites

import (
	"regexp"
	"strings"
	"testing"

	"heddle/e2e/harness"
)

func TestHTTPSFromKeytoolsStores(t *testing.T) {
	for _, kind := range []string{"JKS", "PKCS12"} {
		t.Run(kind, func(t *testing.T) {
			c := harness.New(t)
			c.KeyStores(kind)
			c.Set("yarn.http.policy", "HTTPS_ONLY", "yarn.resourcemanager.webapp.https.address", c.Get(harness.WebAddress),
				"yarn.nodemanager.webapp.https.address", c.Get("yarn.nodemanager.webapp.address"))
			c.Heddle("manager").Serve(harness.Listening(c.Get(harness.WebAddress)))
			c.Heddle("agent").Start().AwaitOutput("registered with the manager")
			// The command fetches its output from the agent's web server.
			if out := c.Heddle("run", "--", "echo", "over TLS").OK(); !strings.Contains(out, "over TLS") {
				t.Errorf("heddle run printed %q", out)
			}

			refused := func(file, key, value, want string) {
				t.Helper()
				bad := c.Fork("bad")
				bad.SetIn(file, key, value)
				if result := bad.Heddle("agent").Run(); result.Status != 1 || !regexp.MustCompile(want).MatchString(result.Stderr) {
					t.Errorf("with %s=%s: %+v", key, value, result)
				}
			}
			refused("ssl-server.xml", "ssl.server.keystore.password", "wrong", `ssl-server.xml:\d+: error: ssl.server.keystore.password: does not open \S+/keys.`)
			refused("ssl-client.xml", "ssl.client.truststore.password", "wrong", `ssl-client.xml:\d+: error: ssl.client.truststore.password: does not open \S+/trust.`)
			refused("ssl-server.xml", "ssl.server.keystore.location", c.Conf+"/yarn-site.xml", `ssl.server.keystore.location: cannot use \S+yarn-site.xml.*keytool`)
			refused("ssl-server.xml", "ssl.server.keystore.location", c.GetIn("ssl-client.xml", "ssl.client.truststore.location"), `ssl.server.keystore.\w+: `)
			if kind == "JKS" {
				refused("ssl-server.xml", "ssl.server.keystore.keypassword", "wrong", `ssl.server.keystore.keypassword: does not open`)
				c.SetIn("ssl-client.xml", "ssl.client.truststore.password", "")
				c.Heddle("nodes").OK()
			}

			// One store may serve both ends, and without any the server is not trusted.
			c.SetIn("ssl-client.xml", "ssl.client.truststore.location", c.GetIn("ssl-server.xml", "ssl.server.keystore.location"), "ssl.client.truststore.password", "store-secret")
			c.Heddle("nodes").OK()
			c.SetIn("ssl-client.xml", "ssl.client.truststore.location", "")
			if result := c.Heddle("nodes").Run(); !strings.Contains(result.Stderr, "unknown authority") {
				t.Errorf("with no trust store: %+v", result)
			}
		})
	}
}
