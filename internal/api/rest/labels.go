package rest

import (
	"cmp"
	"maps"
	"net"
	"net/http"
	"slices"

	"heddle/internal/api/httpx"
	"heddle/internal/api/service"
	"heddle/internal/hadoop/jaxb"
	"heddle/internal/manager"
	"heddle/internal/manager/view"
)

// withLabels makes a handler of a function of the partitions and their nodes.
func withLabels(root string, show func(*service.Call, *view.Labels) object) func(*service.Call) error {
	return func(c *service.Call) error {
		labels, err := c.Loop.Labels()
		if err != nil {
			return err
		}
		return respond(c, jaxb.Mapped, root, show(c, labels))
	}
}

func labelInfo(p view.Partition) object {
	return object{"name": cmp.Or(p.Name, "<DEFAULT_PARTITION>"), "exclusivity": p.Exclusive}
}

func partitionInfo(p view.Partition) object {
	return object{"resourceAvailable": resourceInfo(p.Total)}
}

func clusterLabels(_ *service.Call, labels *view.Labels) object {
	return object{"nodeLabelInfo": jaxb.Each(labels.Partitions[1:], func(p view.Partition) object {
		info := labelInfo(p)
		info["partitionInfo"] = partitionInfo(p)
		return info
	})}
}

func allPartitions(_ *service.Call, labels *view.Labels) object {
	return object{"nodeLabelInfo": jaxb.Each(labels.Partitions, func(p view.Partition) object {
		info := labelInfo(p)
		info["partitionInfo"], info["activeNMs"] = partitionInfo(p), p.Nodes
		return info
	})}
}

// labelsOf lists a partition as the labels of its nodes.
func labelsOf(labels *view.Labels, partition string) object {
	for _, p := range labels.Partitions[1:] {
		if p.Name == partition {
			return object{"nodeLabelInfo": labelInfo(p)}
		}
	}
	return object{}
}

func nodeLabels(c *service.Call, labels *view.Labels) object {
	partition, ok := labels.Nodes[c.R.PathValue("node")]
	if !ok {
		host, _, _ := net.SplitHostPort(c.R.PathValue("node"))
		partition = labels.Nodes[host]
	}
	return labelsOf(labels, partition)
}

func nodesToLabels(_ *service.Call, labels *view.Labels) object {
	return object{"nodeToLabels": object{"entry": jaxb.Each(slices.Sorted(maps.Keys(labels.Nodes)), func(node string) object {
		return object{"key": withPort(node), "value": labelsOf(labels, labels.Nodes[node])}
	})}}
}

func labelsToNodes(c *service.Call, labels *view.Labels) object {
	nodes := map[string][]string{}
	for _, node := range slices.Sorted(maps.Keys(labels.Nodes)) {
		nodes[labels.Nodes[node]] = append(nodes[labels.Nodes[node]], withPort(node))
	}
	var entries []object
	wanted := c.List("labels")
	for _, p := range labels.Partitions[1:] {
		if len(nodes[p.Name]) > 0 && (len(wanted) == 0 || slices.Contains(wanted, p.Name)) {
			entries = append(entries, object{"key": labelInfo(p), "value": object{"nodes": nodes[p.Name], "partitionInfo": partitionInfo(p)}})
		}
	}
	return object{"labelsToNodes": object{"entry": entries}}
}

// withPort gives a bare host the port 0, by which Hadoop means all of its nodes.
func withPort(node string) string {
	if _, _, err := net.SplitHostPort(node); err != nil {
		return net.JoinHostPort(node, "0")
	}
	return node
}

func addLabels(c *service.Call) error {
	body, err := readBody(c, "nodeLabelsInfo")
	if err != nil {
		return err
	}
	var partitions []manager.Partition
	for _, label := range body.All("nodeLabelInfo") {
		partitions = append(partitions, manager.Partition{Name: label.Text("name"), Exclusive: label.Bool("exclusivity", true)})
	}
	if err := require(body, "nodeLabelInfo"); err != nil {
		return err
	}
	return c.Loop.AddPartitions(c.Caller, partitions)
}

func removeLabels(c *service.Call) error { return c.Loop.RemovePartitions(c.Caller, c.List("labels")) }

func replaceLabelsOnNodes(c *service.Call) error {
	body, err := readBody(c, "nodeToLabelsName")
	if err != nil {
		return err
	}
	assigned := map[string][]string{}
	for _, entry := range body.All("nodeToLabels") {
		entry.Only("nodeId", "labels")
		assigned[entry.Text("nodeId")] = entry.Texts("labels")
	}
	if err := require(body, "nodeToLabels"); err != nil {
		return err
	}
	return assignNodes(c, assigned)
}

func replaceLabelsOnNode(c *service.Call) error {
	return assignNodes(c, map[string][]string{c.R.PathValue("node"): c.List("labels")})
}

func assignNodes(c *service.Call, labels map[string][]string) error {
	partitions := map[string]string{}
	for node, names := range labels {
		if len(names) > 1 {
			return httpx.Refuse(http.StatusBadRequest, "node %s is given %d labels, and can have only one", node, len(names))
		}
		partitions[node] = cmp.Or(names...)
	}
	return c.Loop.AssignNodes(c.Caller, partitions, false)
}
