package web

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"heddle/internal/api/service"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

const nodesPerPage = 100

type nodeList struct {
	State, Partition choice
	Search           search
	Headings         []heading
	Types            resource.Types
	Rows             []*view.Node
	Pager            pager
}

// defaultOnly selects the default partition, since an empty parameter selects all.
const defaultOnly = "-"

func nodesPage(c *service.Call) error {
	cluster, err := c.Loop.Cluster()
	if err != nil {
		return err
	}
	nodes, err := c.Loop.Nodes()
	if err != nil {
		return err
	}
	page := nodeList{Search: newSearch(c, "Filter by host or rack"), Types: cluster.Types}
	chosen, partition, matches := strings.ToLower(c.Query("state")), c.Query("partition"), page.Search.matcher()
	nodes = slices.DeleteFunc(nodes, func(n *view.Node) bool {
		return partition != "" && partition != cmp.Or(n.Partition, defaultOnly) || !matches(n.ID, n.Rack)
	})
	partitions := append([]option{{Label: "All partitions"}}, partitionOptions(cluster)...)
	partitions[1].Value = defaultOnly
	page.State, page.Partition = newChoice(c, "state", chosen, nodeStates(nodes, chosen)), newChoice(c, "partition", partition, partitions)
	nodes = slices.DeleteFunc(nodes, func(n *view.Node) bool { return chosen != "" && !slices.Contains(statesOf(n), chosen) })
	page.Headings = sortRows(c, nodes, nodeColumns(cluster.Types))
	page.Rows, page.Pager = paged(c, nodes, nodesPerPage)
	return render(c, frame{Template: "nodes", Tab: "nodes", Title: "Nodes", Page: page})
}

// statesOf returns the values of the parameter state that select a node.
func statesOf(n *view.Node) []string {
	states := []string{strings.ToLower(string(n.State))}
	if n.State == view.NodeUnhealthy || n.State == view.NodeLost {
		states = append(states, "unhealthy-or-lost")
	}
	if n.Drain != nil && n.State == view.NodeRunning {
		states = append(states, strings.ToLower(n.Condition()))
	}
	if !n.Stranded.Vector.IsZero() {
		states = append(states, "stranded")
	}
	return states
}

// nodeStates offers the states that some node is in, and the chosen one.
func nodeStates(nodes []*view.Node, chosen string) []option {
	counts := map[string]int{chosen: 0}
	for _, n := range nodes {
		for _, state := range statesOf(n) {
			counts[state]++
		}
	}
	options := []option{{Label: "All " + number(len(nodes))}}
	for _, state := range slices.Sorted(maps.Keys(counts)) {
		if state != "" && (state != "unhealthy-or-lost" || state == chosen) {
			options = append(options, option{Value: state, Label: reasonName(state) + " " + number(counts[state])})
		}
	}
	return options
}

func draining(n *view.Node) bool { return n.Drain != nil || n.State == view.NodeDecommissioning }

// whyOut says why a node is out of service.
func whyOut(n *view.Node) string {
	if n.State == view.NodeUnhealthy {
		return "Its agent reports: " + strings.TrimRight(cmp.Or(n.HealthReport, "nothing but that it is unhealthy"), ". \n") + "."
	}
	return "It " + n.Outage.Reason + "."
}

func cureOf(n *view.Node) string {
	return map[view.NodeState]string{
		view.NodeLost:           "Check that the machine is up, and that its agent runs and can reach the manager; it then rejoins by itself.",
		view.NodeUnhealthy:      "It takes work again as soon as that is mended.",
		view.NodeShutdown:       "It rejoins when its agent is started.",
		view.NodeDecommissioned: "To take it back, admit it in the host lists, refresh the nodes and start its agent.",
	}[n.State]
}

func whyStranded(n *view.Node) string {
	free := n.Total.Vector.Beyond(n.Allocated.Vector)
	return fmt.Sprintf("Its containers leave only %s and %s to go with them. End or move those that need none, or give such nodes a partition of their own.",
		oneType(n.Total.Types[resource.Memory], free[resource.Memory]), oneType(n.Total.Types[resource.VCores], free[resource.VCores]))
}

func nodeColumns(types resource.Types) []column[*view.Node] {
	type row = *view.Node
	columns := []column[row]{
		textColumn("id", "Node", func(n row) string { return n.ID }),
		textColumn("state", "State", (*view.Node).Condition),
		textColumn("partition", "Partition", func(n row) string { return n.Partition }),
		textColumn("rack", "Rack", func(n row) string { return n.Rack }),
		numberColumn("containers", "Containers", func(n row) int { return n.Containers }),
	}
	for i, t := range types {
		columns = append(columns, numberColumn(t.Name, resourceName(t), func(n row) int64 { return n.Allocated.Vector[i] }))
	}
	return append(columns, textColumn("health", "Health", func(n row) string { return n.HealthReport }))
}

type nodeDetail struct {
	*view.Node
	MayDrain bool
	Shown    []int
	Live     []view.Container
	Pager    pager
	GPUs     []gpu
	// GPUProblem is why the agent could not say who holds which GPU.
	GPUProblem error
}

// Cure says what brings a node that is out of service back.
func (n nodeDetail) Cure() string { return cureOf(n.Node) }

// WhyStranded is empty if nothing is.
func (n nodeDetail) WhyStranded() string {
	if n.Stranded.Vector.IsZero() {
		return ""
	}
	return whyStranded(n.Node)
}

// Used is allocated plus reserved.
func (n nodeDetail) Used() view.Resources { return n.Allocated.Add(n.Reserved) }

type gpu struct {
	Index       int              `json:"index"`
	MinorNumber int              `json:"minorNumber"`
	UUID        string           `json:"uuid"`
	Container   yarnid.Container `json:"containerId"`
	User        string           `json:"-"`
}

func (ui *UI) nodePage(c *service.Call) error {
	node, err := c.Loop.Node(c.R.PathValue("node"))
	if err != nil {
		return err
	}
	live, err := c.Loop.NodeContainers(node.ID)
	if err != nil {
		return err
	}
	access, err := c.Loop.Access(c.Caller)
	if err != nil {
		return err
	}
	page := nodeDetail{Node: node, MayDrain: access.Admin(), Shown: typesIn(node.Total)}
	page.Live, page.Pager = paged(c, live, rowsPerPage)
	if node.State.Active() && node.Total.Get(resource.GPUName) > 0 {
		page.GPUs, page.GPUProblem = ui.gpus(c, node, live)
	}
	return render(c, frame{Template: "node", Tab: "nodes", Title: node.ID, Page: page})
}

// gpuPatience is short, since the page of a node that hangs is the one that is wanted most.
const gpuPatience = 2 * time.Second

// gpus asks the agent, which alone knows the devices.
func (ui *UI) gpus(c *service.Call, node *view.Node, live []view.Container) ([]gpu, error) {
	ctx, cancel := context.WithTimeout(c.R.Context(), gpuPatience)
	defer cancel()
	hurried := *c
	hurried.R = c.R.WithContext(ctx)
	var answer struct {
		All      []gpu `json:"totalGpuDevices"`
		Assigned []gpu `json:"assignedGpuDevices"`
	}
	err := ui.readAgent(&hurried, node.HTTPAddress, "/ws/v1/node/resources/"+url.PathEscape(resource.GPUName), url.Values{}, &answer)
	for i := range answer.All {
		for _, held := range answer.Assigned {
			if held.Index == answer.All[i].Index {
				answer.All[i].Container = held.Container
			}
		}
		if at := slices.IndexFunc(live, func(c view.Container) bool { return c.ID == answer.All[i].Container }); at >= 0 {
			answer.All[i].User = live[at].User
		}
	}
	return answer.All, err
}
