package client

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"heddle/internal/site"
)

// probePatience is how long managers have to say which of them leads.
const probePatience = 2 * time.Second

// leaderFirst returns one address of each manager. It asks them all at once who
// leads, so that one that has frozen holds nobody up.
func (c *Client) leaderFirst(ctx context.Context, of func(site.ManagerAddresses) string) []string {
	addresses := c.addresses(of)
	if !c.site.HA {
		return addresses
	}
	ctx, cancel := context.WithTimeout(ctx, probePatience)
	defer cancel()
	leaders := make(chan int, len(addresses))
	for i, m := range c.site.Managers {
		go func() {
			if !c.leads(ctx, m) {
				i = -1
			}
			leaders <- i
		}()
	}
	for range addresses {
		if i := <-leaders; i >= 0 {
			return slices.Concat(addresses[i:], addresses[:i])
		}
	}
	return addresses
}

func (c *Client) leads(ctx context.Context, m site.ManagerAddresses) bool {
	var info struct{ ClusterInfo struct{ HAState string } }
	answer, err := c.read(ctx, c.site.WebURL(m.Web), get("/ws/v1/cluster/info", nil))
	return err == nil && json.Unmarshal(answer, &info) == nil && info.ClusterInfo.HAState == "ACTIVE"
}
