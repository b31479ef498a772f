package rest

import (
	"slices"

	"heddle/internal/api/service"
	"heddle/internal/hadoop/jaxb"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

func listNodes(c *service.Call) error {
	states, err := choices(c, nodeStates, "states")
	if err != nil {
		return err
	}
	nodes, err := c.Loop.Nodes()
	if err != nil {
		return err
	}
	nodes = slices.DeleteFunc(nodes, func(n *view.Node) bool { return !admits(states, string(n.State)) })
	return respond(c, jaxb.Wrapped, "nodes", object{"node": jaxb.Each(nodes, nodeInfo)})
}

func getNode(c *service.Call) error {
	node, err := c.Loop.Node(c.R.PathValue("node"))
	if err != nil {
		return err
	}
	return respond(c, jaxb.Wrapped, "node", nodeInfo(node))
}

func nodeInfo(n *view.Node) object {
	free, address := none(n.Total), ""
	if n.State.Active() {
		free.Vector, address = n.Total.Vector.Beyond(n.Allocated.Vector), n.HTTPAddress
	}
	node, containers := n.Utilization.Node, n.Utilization.Containers
	return object{
		"id": n.ID, "nodeHostName": n.Host, "nodeHTTPAddress": address, "rack": n.Rack, "version": n.Version,
		"state": string(n.State), "healthReport": n.HealthReport, "lastHealthUpdate": millis(n.LastHealthUpdate),
		"nodeLabels": labelList(n.Partition), "numContainers": n.Containers,

		"totalResource": resourceInfo(n.Total), "usedResource": resourceInfo(n.Allocated),
		"availableResource": resourceInfo(free), "reservedResource": resourceInfo(n.Reserved),
		"usedMemoryMB": n.Allocated.Memory(), "usedVirtualCores": n.Allocated.VCores(),
		"availMemoryMB": free.Memory(), "availableVirtualCores": free.VCores(),

		"memUtilization": percent(float64(node.PhysicalMemoryMB), float64(n.Machine.MemoryMB)),
		"cpuUtilization": percent(float64(node.VCores), float64(n.Machine.Cores)),
		"resourceUtilization": object{
			"nodePhysicalMemoryMB": node.PhysicalMemoryMB, "nodeVirtualMemoryMB": node.VirtualMemoryMB,
			"aggregatedContainersPhysicalMemoryMB": containers.PhysicalMemoryMB,
			"aggregatedContainersVirtualMemoryMB":  containers.VirtualMemoryMB,
			"nodeCPUUsage":                         node.VCores, "containersCPUUsage": containers.VCores,
		},

		// heddle has no opportunistic containers, allocation tags or node attributes.
		"numRunningOpportContainers": 0, "usedMemoryOpportGB": 0, "usedVirtualCoresOpport": 0, "numQueuedContainers": 0,
		"allocationTags": object{}, "nodeAttributesInfo": object{},
	}
}

func labelList(partition string) []string {
	if partition == "" {
		return nil
	}
	return []string{partition}
}

func resizeNode(c *service.Call) error {
	node, err := c.Loop.Node(c.R.PathValue("node"))
	if err != nil {
		return err
	}
	body, err := readBody(c, "resourceOption")
	if err != nil {
		return err
	}
	total, err := readResource(body.Child("resource"), node.Total)
	if err == nil {
		err = require(body, "resource")
	}
	if err == nil {
		err = c.Loop.ResizeNodes(c.Caller, map[string]resource.Vector{node.ID: total})
	}
	if err != nil {
		return err
	}
	return respond(c, jaxb.Wrapped, "resourceInfo", resourceInfo(view.Resources{Types: node.Total.Types, Vector: total}))
}
