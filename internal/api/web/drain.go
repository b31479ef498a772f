package web

import (
	"net/url"

	"heddle/internal/api/service"
	"heddle/internal/manager"
)

func drain(c *service.Call) error {
	node := c.R.PathValue("node")
	timeout, err := service.Timeout(c.R.PostFormValue("timeout"))
	if err == nil {
		err = c.Loop.DrainNodes(c.Caller, manager.Drain{Nodes: []string{node}, Reason: c.R.PostFormValue("reason"), Timeout: timeout})
	}
	if err != nil {
		return err
	}
	return seeOther(c, "/cluster/node/"+url.PathEscape(node))
}

// resume ends whichever order holds the node: its own, or its host's.
func resume(c *service.Call) error {
	node, err := c.Loop.Node(c.R.PathValue("node"))
	if err != nil {
		return err
	}
	name := node.ID
	if node.Drain != nil {
		name = node.Drain.Of
	}
	if err := c.Loop.ResumeNodes(c.Caller, []string{name}); err != nil {
		return err
	}
	return seeOther(c, "/cluster/node/"+url.PathEscape(node.ID))
}
