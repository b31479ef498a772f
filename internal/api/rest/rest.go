// Package rest serves Hadoop's /ws/v1/cluster, in JSON and XML, and heddle's own
// /api/v1. It translates between bodies and the manager's views and calls, and
// holds no rules.
package rest

import (
	"net/http"
	"slices"
	"time"

	"heddle/internal/api/call"
	"heddle/internal/api/door"
	"heddle/internal/api/rpc"
)

const hadoopRoot = "/ws/v1/cluster"

// API holds what the routes need besides the manager.
type API struct {
	// Started is when this process began.
	Started time.Time
	// Tokens issues delegation tokens, for this door as for its own.
	Tokens *rpc.Doors
}

// Routes lists every route of both APIs.
func (a *API) Routes() []call.Route {
	routes := append(a.hadoopRoutes(), schedulerConfRoutes()...)
	for i := range routes {
		routes[i].Path = hadoopRoot + routes[i].Path
	}
	return slices.Concat(routes, ownRoutes(), policyRoutes())
}

func (a *API) hadoopRoutes() []call.Route {
	const app, attempt = "/apps/{app}", "/apps/{app}/appattempts/{attempt}"
	noActivities := unsupported("scheduler activities are not recorded; /api/v1/apps/APP/explain says why an application waits")
	noReservations := unsupported("the reservation system is not supported")
	return []call.Route{
		call.Get("", a.info).AlsoOnStandby(),
		call.Get("/info", a.info).AlsoOnStandby(),
		call.Get("/userinfo", userInfo),
		call.Get("/metrics", clusterMetrics),
		call.Get("/scheduler", scheduler),
		call.Get("/scheduler-overview", schedulerOverview),
		call.Get("/queues/{queue}/access", queueAccess),

		call.Get("/apps", listApps),
		call.Post("/apps/new-application", ifSubmittable(newApplication)),
		call.Post("/apps", ifSubmittable(submit)).Limit(maxSubmissionBytes),
		call.Get("/appstatistics", appStatistics),
		call.Get(app, getApp),
		call.Get(app+"/state", appState.get), call.Put(app+"/state", appState.put),
		call.Get(app+"/queue", appQueue.get), call.Put(app+"/queue", appQueue.put),
		call.Get(app+"/priority", appPriority.get), call.Put(app+"/priority", appPriority.put),
		call.Get(app+"/timeouts", appTimeouts.get), call.Get(app+"/timeouts/{type}", getTimeoutOfType),
		call.Put(app+"/timeout", appTimeout.put),
		call.Get(app+"/appattempts", listAttempts),
		call.Get(attempt, getAttempt),
		call.Get(attempt+"/containers", listContainers),
		call.Get(attempt+"/containers/{container}", getContainer),
		call.Post("/containers/{container}/signal/{command}", signalContainer),

		call.Get("/nodes", listNodes),
		call.Get("/nodes/{node}", getNode),
		call.Post("/nodes/{node}/resource", resizeNode),

		call.Get("/get-node-labels", withLabels("nodeLabelsInfo", clusterLabels)),
		call.Get("/get-rm-node-labels", withLabels("nodeLabelsInfo", allPartitions)),
		call.Get("/get-node-to-labels", withLabels("nodeToLabelsInfo", nodesToLabels)),
		call.Get("/label-mappings", withLabels("labelsToNodesInfo", labelsToNodes)),
		call.Get("/nodes/{node}/get-labels", withLabels("nodeLabelsInfo", nodeLabels)),
		call.Post("/add-node-labels", addLabels),
		call.Post("/remove-node-labels", removeLabels),
		call.Post("/replace-node-to-labels", replaceLabelsOnNodes).Limit(maxAssignmentBytes),
		call.Post("/nodes/{node}/replace-labels", replaceLabelsOnNode),

		call.Post("/delegation-token", a.issueToken),
		call.Post("/delegation-token/expiration", a.renewToken),
		call.Delete("/delegation-token", a.cancelToken),

		call.Get("/scheduler/{activities...}", noActivities),
		call.Post("/scheduler/logs", noActivities),
		call.Get("/reservation/list", noReservations),
		call.Post("/reservation/{action}", noReservations),
	}
}

// maxAssignmentBytes has room to assign 100,000 nodes at once.
const maxAssignmentBytes = 16 << 20

func unsupported(message string) func(*call.Call) error {
	return func(*call.Call) error { return door.Refuse(http.StatusNotImplemented, "%s", message) }
}
