//go:build interop

package stores

import (
	"encoding/json"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"heddle/e2e/harness"
)

// An etcd fixture is every key and value, as JSON, which any version of etcd can take.
type etcdKeys map[string][]byte

// onEtcd starts an etcd, and returns the site of one of its two managers.
func onEtcd(t *testing.T) (*harness.Cluster, *clientv3.Client) {
	c := newSite(t)
	endpoint, _ := c.Etcd()
	rm1, _ := c.HA(endpoint)
	rm1.Set("yarn.resourcemanager.cluster-id", "fixture")
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{endpoint}})
	must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return rm1, client
}

func TestEtcdStoresOpenWhole(t *testing.T) {
	forEachFixture(t, "etcd.json", func(t *testing.T, stored []byte, want expectations) {
		c, etcd := onEtcd(t)
		var keys etcdKeys
		must(t, json.Unmarshal(stored, &keys))
		for key, value := range keys {
			_, err := etcd.Put(t.Context(), key, string(value))
			must(t, err)
		}
		checkOpensWhole(t, c, want)
	})
}
