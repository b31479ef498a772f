package rest

import (
	"encoding/json"
	"fmt"
	"slices"

	"heddle/internal/api/call"
	"heddle/internal/api/door"
	"heddle/internal/manager"
	"heddle/internal/manager/view"
)

const v1 = "/api/v1"

// ownRoutes are those of /api/v1, whose bodies are the manager's views.
func ownRoutes() []call.Route {
	return []call.Route{
		call.Get(v1+"/cluster", asJSON(func(c *call.Call) (*view.Cluster, error) { return c.Loop.Cluster() })),
		call.Get(v1+"/queues", asJSON(func(c *call.Call) ([]*view.Queue, error) { return c.Loop.Queues() })),
		call.Get(v1+"/queues/{queue}", asJSON(func(c *call.Call) (*view.Queue, error) { return c.Loop.Queue(c.R.PathValue("queue")) })),
		call.Get(v1+"/nodes", asJSON(func(c *call.Call) ([]*view.Node, error) { return nonNil(c.Loop.Nodes()) })),
		call.Get(v1+"/nodes/{node}", asJSON(func(c *call.Call) (*view.Node, error) { return c.Loop.Node(c.R.PathValue("node")) })),

		call.Get(v1+"/apps", asJSON(appsOldestFirst)),
		call.Get(v1+"/apps/{app}", asJSON((*call.Call).App)),
		call.Get(v1+"/apps/{app}/explain", asJSON(explain)),
		call.Get(v1+"/apps/{app}/containers", asJSON(containers)),

		call.Get(v1+"/partitions", asJSON(partitions)),
		call.Post(v1+"/partitions", asJSON(addPartitions)),
		call.Delete(v1+"/partitions/{partition}", asJSON(removePartition)),
		call.Post(v1+"/partitions/assignments", asJSON(assignPartitions)).Limit(maxAssignmentBytes),
	}
}

func asJSON[T any](get func(*call.Call) (T, error)) func(*call.Call) error {
	return func(c *call.Call) error {
		body, err := get(c)
		if err != nil {
			return err
		}
		c.W.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(c.W).Encode(body) // It fails only if the caller has gone.
		return nil
	}
}

// nonNil makes an empty list [] rather than null.
func nonNil[T any](list []T, err error) ([]T, error) {
	if list == nil {
		list = []T{}
	}
	return list, err
}

func readJSON[T any](c *call.Call) (body T, err error) {
	d := json.NewDecoder(c.R.Body)
	d.DisallowUnknownFields()
	if err := d.Decode(&body); err != nil {
		return body, door.BadRequest(fmt.Errorf("reading the body as JSON: %w", err))
	}
	return body, nil
}

func appsOldestFirst(c *call.Call) ([]*view.App, error) {
	apps, err := filterApps(c)
	slices.Reverse(apps)
	return nonNil(apps, err)
}

func explain(c *call.Call) (*view.Explanation, error) {
	app, err := c.ViewApp()
	if err != nil {
		return nil, err
	}
	return c.Loop.Explain(app.ID)
}

func containers(c *call.Call) (*view.Containers, error) {
	app, err := c.ViewApp()
	if err != nil {
		return nil, err
	}
	return c.Loop.Containers(app.ID)
}

func partitions(c *call.Call) (*view.Labels, error) { return c.Loop.Labels() }

func addPartitions(c *call.Call) (*view.Labels, error) {
	list, err := readJSON[[]manager.Partition](c)
	if err == nil {
		err = c.Loop.AddPartitions(c.Caller, list)
	}
	return partitionsAfter(c, err)
}

func removePartition(c *call.Call) (*view.Labels, error) {
	return partitionsAfter(c, c.Loop.RemovePartitions(c.Caller, []string{c.R.PathValue("partition")}))
}

func assignPartitions(c *call.Call) (*view.Labels, error) {
	nodes, err := readJSON[map[string]string](c)
	if err == nil {
		err = c.Loop.AssignNodes(c.Caller, nodes, false)
	}
	return partitionsAfter(c, err)
}

func partitionsAfter(c *call.Call, err error) (*view.Labels, error) {
	if err != nil {
		return nil, err
	}
	return partitions(c)
}
