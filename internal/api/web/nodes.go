package web

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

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
	state, partition, matches := c.Query("state"), c.Query("partition"), page.Search.matcher()
	states := []option{{Label: "All " + number(len(nodes))}}
	for _, s := range slices.Sorted(maps.Keys(cluster.Nodes)) {
		if value := strings.ToLower(string(s)); cluster.Nodes[s] > 0 || value == state {
			states = append(states, option{Value: value, Label: reasonName(value) + " " + number(cluster.Nodes[s])})
		}
	}
	partitions := append([]option{{Label: "All partitions"}}, partitionOptions(cluster)...)
	partitions[1].Value = defaultOnly
	page.State, page.Partition = newChoice(c, "state", state, states), newChoice(c, "partition", partition, partitions)
	nodes = slices.DeleteFunc(nodes, func(n *view.Node) bool {
		return state != "" && !strings.EqualFold(state, string(n.State)) ||
			partition != "" && partition != cmp.Or(n.Partition, defaultOnly) || !matches(n.ID, n.Rack)
	})
	page.Headings = sortRows(c, nodes, nodeColumns(cluster.Types))
	page.Rows, page.Pager = paged(c, nodes, nodesPerPage)
	return render(c, frame{Template: "nodes", Tab: "nodes", Title: "Nodes", Page: page})
}

func nodeColumns(types resource.Types) []column[*view.Node] {
	type row = *view.Node
	columns := []column[row]{
		textColumn("id", "Node", func(n row) string { return n.ID }),
		textColumn("state", "State", func(n row) string { return string(n.State) }),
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

type gpu struct {
	Index       int              `json:"index"`
	MinorNumber int              `json:"minorNumber"`
	UUID        string           `json:"uuid"`
	Container   yarnid.Container `json:"containerId"`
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
		page.GPUs, page.GPUProblem = ui.gpus(c, node)
	}
	return render(c, frame{Template: "node", Tab: "nodes", Title: node.ID, Page: page})
}

// gpus asks the agent, which alone knows the devices.
func (ui *UI) gpus(c *service.Call, node *view.Node) ([]gpu, error) {
	var answer struct {
		All      []gpu `json:"totalGpuDevices"`
		Assigned []gpu `json:"assignedGpuDevices"`
	}
	err := ui.readAgent(c, node.HTTPAddress, "/ws/v1/node/resources/"+url.PathEscape(resource.GPUName), url.Values{}, &answer)
	for i := range answer.All {
		for _, held := range answer.Assigned {
			if held.Index == answer.All[i].Index {
				answer.All[i].Container = held.Container
			}
		}
	}
	return answer.All, err
}
