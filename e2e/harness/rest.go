package harness

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

var httpClient = &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{}}

// GetJSON decodes the answer to a GET into v.
func GetJSON(url string, v any) error {
	body, err := get(url, "application/json")
	if err != nil {
		return err
	}
	return json.Unmarshal(body, v)
}

func get(url, accept string) ([]byte, error) {
	req, err := http.NewRequest(http.MethodGet, url, http.NoBody)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", accept)
	resp, err := httpClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %.300s", url, resp.Status, body)
	}
	return body, err
}

// Addr returns one of the manager's addresses, such as ClientAddress. Under HA it
// is that of this conf folder's manager, or else of the leader.
func (c *Cluster) Addr(key string) string {
	addrs := c.Addrs(key)
	if len(addrs) > 1 && c.Leader() == "rm2" {
		return addrs[1]
	}
	return addrs[0]
}

// Addrs is Addr, but gives both managers' addresses in place of the leader's.
func (c *Cluster) Addrs(key string) []string {
	if addr := c.Get(key); addr != "" {
		return []string{addr}
	}
	if id := c.Get("yarn.resourcemanager.ha.id"); id != "" {
		return []string{c.Get(key + "." + id)}
	}
	return []string{c.Get(key + ".rm1"), c.Get(key + ".rm2")}
}

// Leader returns the id of the HA manager that says it is active, or "".
func (c *Cluster) Leader() string {
	for _, id := range []string{"rm1", "rm2"} {
		if inState(c.Get(WebAddress+"."+id), "ACTIVE") == nil {
			return id
		}
	}
	return ""
}

// InState returns a condition that holds while this conf folder's manager says
// that it is ACTIVE, or STANDBY.
func (c *Cluster) InState(state string) func() error {
	return func() error { return inState(c.Addr(WebAddress), state) }
}

func inState(addr, state string) error {
	var info struct{ ClusterInfo struct{ HAState string } }
	err := GetJSON("http://"+addr+"/ws/v1/cluster/info", &info)
	if err == nil && info.ClusterInfo.HAState != state {
		return fmt.Errorf("%s is %s", addr, info.ClusterInfo.HAState)
	}
	return err
}

// URL returns the address of a path on the manager's web server.
func (c *Cluster) URL(path string) string { return "http://" + c.Addr(WebAddress) + path }

// Text returns what the manager's web server has at a path, such as "/metrics".
func (c *Cluster) Text(path string) string {
	c.t.Helper()
	body, err := get(c.URL(path), "text/plain")
	must(c.t, err)
	return string(body)
}

// REST decodes a path below /ws/v1/cluster, such as "/apps", into v.
func (c *Cluster) REST(path string, v any) {
	c.t.Helper()
	must(c.t, GetJSON(c.URL("/ws/v1/cluster"+path), v))
}

func (c *Cluster) managerReady() error {
	if err := GetJSON(c.URL("/ws/v1/cluster/info"), new(any)); err != nil {
		return err
	}
	if c.Get("yarn.resourcemanager.ha.enabled") == "true" {
		return nil
	}
	for _, key := range managerAddresses {
		if err := Listening(c.Get(key))(); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) nodeReady() error {
	addr := c.Get("yarn.nodemanager.address")
	if err := Listening(addr)(); err != nil {
		return err
	}
	return c.hasNode(":" + Port(addr))
}

func (c *Cluster) hasNode(idSuffix string) error {
	var list struct {
		Nodes struct{ Node []struct{ ID string } }
	}
	if err := GetJSON(c.URL("/ws/v1/cluster/nodes?states=RUNNING"), &list); err != nil {
		return err
	}
	for _, node := range list.Nodes.Node {
		if strings.HasSuffix(node.ID, idSuffix) {
			return nil
		}
	}
	return fmt.Errorf("the manager lists the running nodes %v", list.Nodes.Node)
}
