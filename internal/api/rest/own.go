package rest

import (
	"encoding/json"
	"fmt"
	"slices"

	"heddle/internal/api/httpx"
	"heddle/internal/api/service"
	"heddle/internal/manager"
	"heddle/internal/manager/view"
)

const v1 = "/api/v1"

// ownRoutes are those of /api/v1, whose bodies are the manager's views.
func ownRoutes() []service.Route {
	return []service.Route{
		service.Get(v1+"/cluster", asJSON(clusterWithLeader)),
		service.Get(v1+"/queues", asJSON(func(c *service.Call) ([]*view.Queue, error) { return c.Loop.Queues() })),
		service.Get(v1+"/queues/{queue}", asJSON(func(c *service.Call) (*view.Queue, error) { return c.Loop.Queue(c.R.PathValue("queue")) })),
		service.Get(v1+"/nodes", asJSON(func(c *service.Call) ([]*view.Node, error) { return nonNil(c.Loop.Nodes()) })),
		service.Get(v1+"/nodes/{node}", asJSON(func(c *service.Call) (*view.Node, error) { return c.Loop.Node(c.R.PathValue("node")) })),

		service.Get(v1+"/apps", asJSON(appsOldestFirst)),
		service.Get(v1+"/apps/{app}", asJSON((*service.Call).App)),
		service.Get(v1+"/apps/{app}/explain", asJSON(explain)),
		service.Get(v1+"/apps/{app}/containers", asJSON(containers)),

		service.Get(v1+"/partitions", asJSON(partitions)),
		service.Post(v1+"/partitions", asJSON(addPartitions)),
		service.Delete(v1+"/partitions/{partition}", asJSON(removePartition)),
		service.Post(v1+"/partitions/assignments", asJSON(assignPartitions)).Limit(maxAssignmentBytes),
	}
}

func asJSON[T any](get func(*service.Call) (T, error)) func(*service.Call) error {
	return func(c *service.Call) error {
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

func readJSON[T any](c *service.Call) (body T, err error) {
	d := json.NewDecoder(c.R.Body)
	d.DisallowUnknownFields()
	if err := d.Decode(&body); err != nil {
		return body, httpx.BadRequest(fmt.Errorf("reading the body as JSON: %w", err))
	}
	return body, nil
}

func appsOldestFirst(c *service.Call) ([]*view.App, error) {
	apps, err := filterApps(c)
	slices.Reverse(apps)
	if err == nil {
		apps, err = searchApps(c, apps)
	}
	return nonNil(apps, err)
}

func explain(c *service.Call) (*view.Explanation, error) {
	app, err := c.ViewApp()
	if err != nil {
		return nil, err
	}
	return c.Loop.Explain(app.ID)
}

func containers(c *service.Call) (*view.Containers, error) {
	app, err := c.ViewApp()
	if err != nil {
		return nil, err
	}
	return c.Loop.Containers(app.ID)
}

func partitions(c *service.Call) (*view.Labels, error) { return c.Loop.Labels() }

func addPartitions(c *service.Call) (*view.Labels, error) {
	list, err := readJSON[[]manager.Partition](c)
	if err == nil {
		err = c.Loop.AddPartitions(c.Caller, list)
	}
	return partitionsAfter(c, err)
}

func removePartition(c *service.Call) (*view.Labels, error) {
	return partitionsAfter(c, c.Loop.RemovePartitions(c.Caller, []string{c.R.PathValue("partition")}))
}

func assignPartitions(c *service.Call) (*view.Labels, error) {
	nodes, err := readJSON[map[string]string](c)
	if err == nil {
		err = c.Loop.AssignNodes(c.Caller, nodes, false)
	}
	return partitionsAfter(c, err)
}

func partitionsAfter(c *service.Call, err error) (*view.Labels, error) {
	if err != nil {
		return nil, err
	}
	return partitions(c)
}
