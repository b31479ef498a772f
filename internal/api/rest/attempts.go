package rest

import (
	"cmp"
	"net/http"
	"time"

	"heddle/internal/api/httpx"
	"heddle/internal/api/service"
	"heddle/internal/hadoop/jaxb"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/manager"
	"heddle/internal/manager/view"
)

func listAttempts(c *service.Call) error {
	app, err := c.ViewApp()
	if err != nil {
		return err
	}
	return respond(c, jaxb.Wrapped, "appAttempts", object{"appAttempt": jaxb.Each(app.Attempts, func(a view.Attempt) object {
		info := object{
			"id": a.ID.Seq, "appAttemptId": a.ID.String(), "appAttemptState": string(a.State),
			"startTime": millis(a.Started), "finishedTime": millis(a.Finished),
			"nodeId": a.Node, "nodeHttpAddress": a.NodeHTTPAddress, "containerId": "", "logsLink": "",
		}
		if a.Node != "" {
			info["containerId"], info["logsLink"] = a.Master.String(), logsURL(c, a.NodeHTTPAddress, a.Master, app.User)
		}
		return info
	})})
}

func attemptOf(c *service.Call) (*view.App, *view.Attempt, error) {
	id, err := yarnid.ParseAttempt(c.R.PathValue("attempt"))
	if err != nil {
		return nil, nil, httpx.BadRequest(err)
	}
	app, err := c.ViewApp()
	if err != nil {
		return nil, nil, err
	}
	for i := range app.Attempts {
		if app.Attempts[i].ID == id {
			return app, &app.Attempts[i], nil
		}
	}
	return nil, nil, httpx.Refuse(http.StatusNotFound, "%s has no attempt %s", app.ID, id)
}

func getAttempt(c *service.Call) error {
	app, a, err := attemptOf(c)
	if err != nil {
		return err
	}
	info := object{
		"appAttemptId": a.ID.String(), "appAttemptState": string(a.State), "diagnosticsInfo": a.Diagnostics,
		"host": cmp.Or(a.Host, "N/A"), "rpcPort": cmp.Or(a.RPCPort, -1),
		"trackingUrl": trackingURL(c, app), "originalTrackingUrl": cmp.Or(a.TrackingURL, "N/A"),
		"startedTime": millis(a.Started), "finishedTime": millis(a.Finished),
	}
	if a.Node != "" {
		info["amContainerId"] = a.Master.String()
	}
	return respond(c, jaxb.Mapped, "appAttempt", info)
}

// liveContainers returns those of the path's attempt.
func liveContainers(c *service.Call) ([]view.Container, error) {
	app, attempt, err := attemptOf(c)
	if err != nil {
		return nil, err
	}
	all, err := c.Loop.Containers(app.ID)
	if err != nil || attempt != app.Current() {
		return nil, err
	}
	// Containers kept from earlier attempts belong to the current one.
	return all.Live, nil
}

func listContainers(c *service.Call) error {
	live, err := liveContainers(c)
	if err != nil {
		return err
	}
	info := func(container view.Container) object { return containerInfo(c, container) }
	return respond(c, jaxb.Mapped, "containers", object{"container": jaxb.Each(live, info)})
}

func getContainer(c *service.Call) error {
	id, err := yarnid.ParseContainer(c.R.PathValue("container"))
	if err != nil {
		return httpx.BadRequest(err)
	}
	live, err := liveContainers(c)
	if err != nil {
		return err
	}
	for _, container := range live {
		if container.ID == id {
			return respond(c, jaxb.Mapped, "container", containerInfo(c, container))
		}
	}
	return httpx.Refuse(http.StatusNotFound, "the attempt has no live container %s", id)
}

func containerInfo(c *service.Call, container view.Container) object {
	return object{
		"containerId": container.ID.String(), "containerState": "RUNNING", "containerExitStatus": 0,
		"priority":    container.Priority,
		"allocatedMB": container.Resources.Memory(), "allocatedVCores": container.Resources.VCores(),
		"allocatedResources": amounts(container.Resources),
		"assignedNodeId":     container.Node, "nodeId": container.Node, "nodeHttpAddress": c.URL(container.NodeHTTPAddress),
		"startedTime": millis(container.Created), "finishedTime": 0, "elapsedTime": elapsed(container.Created, time.Time{}),
		"logUrl": logsURL(c, container.NodeHTTPAddress, container.ID, container.User),
	}
}

func signalContainer(c *service.Call) error {
	id, err := yarnid.ParseContainer(c.R.PathValue("container"))
	if err != nil {
		return httpx.BadRequest(err)
	}
	command, err := oneOf("command", c.R.PathValue("command"),
		[]string{string(manager.SignalThreadDump), string(manager.SignalGraceful), string(manager.SignalForceful)})
	if err != nil {
		return err
	}
	return c.Loop.Signal(c.Caller, manager.Signal{Container: id, Command: manager.SignalCommand(command)})
}
