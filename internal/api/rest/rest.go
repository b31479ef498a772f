// Package rest serves Hadoop's /ws/v1/cluster, in JSON and XML, and heddle's own
// /api/v1. It translates between bodies and the manager's views and calls, and
// holds no rules.
package rest

import (
	"net/http"
	"slices"
	"time"

	"heddle/internal/api/httpx"
	"heddle/internal/api/service"
)

const hadoopRoot = "/ws/v1/cluster"

// API holds what the routes need besides the manager.
type API struct {
	// Started is when this process began.
	Started time.Time
	// Tokens issues delegation tokens, for this API as for its own.
	Tokens Delegations
}

// Routes lists every route of both APIs.
func (a *API) Routes() []service.Route {
	routes := append(a.hadoopRoutes(), schedulerConfRoutes()...)
	for i := range routes {
		routes[i].Path = hadoopRoot + routes[i].Path
	}
	return slices.Concat(routes, ownRoutes(), operatorRoutes(), policyRoutes())
}

func (a *API) hadoopRoutes() []service.Route {
	const app, attempt = "/apps/{app}", "/apps/{app}/appattempts/{attempt}"
	noActivities := unsupported("scheduler activities are not recorded; /api/v1/apps/APP/explain says why an application waits")
	noReservations := unsupported("the reservation system is not supported")
	return []service.Route{
		service.Get("", a.info).AlsoOnStandby(),
		service.Get("/info", a.info).AlsoOnStandby(),
		service.Get("/userinfo", userInfo),
		service.Get("/metrics", clusterMetrics),
		service.Get("/scheduler", newSharedBodies().scheduler),
		service.Get("/scheduler-overview", schedulerOverview),
		service.Get("/queues/{queue}/access", queueAccess),

		service.Get("/apps", listApps),
		service.Post("/apps/new-application", ifSubmittable(newApplication)),
		service.Post("/apps", ifSubmittable(submit)).Limit(maxSubmissionBytes),
		service.Get("/appstatistics", appStatistics),
		service.Get(app, getApp),
		service.Get(app+"/state", appState.get), service.Put(app+"/state", appState.put),
		service.Get(app+"/queue", appQueue.get), service.Put(app+"/queue", appQueue.put),
		service.Get(app+"/priority", appPriority.get), service.Put(app+"/priority", appPriority.put),
		service.Get(app+"/timeouts", appTimeouts.get), service.Get(app+"/timeouts/{type}", getTimeoutOfType),
		service.Put(app+"/timeout", appTimeout.put),
		service.Get(app+"/appattempts", listAttempts),
		service.Get(attempt, getAttempt),
		service.Get(attempt+"/containers", listContainers),
		service.Get(attempt+"/containers/{container}", getContainer),
		service.Post("/containers/{container}/signal/{command}", signalContainer),

		service.Get("/nodes", listNodes),
		service.Get("/nodes/{node}", getNode),
		service.Post("/nodes/{node}/resource", resizeNode),

		service.Get("/get-node-labels", withLabels("nodeLabelsInfo", clusterLabels)),
		service.Get("/get-rm-node-labels", withLabels("nodeLabelsInfo", allPartitions)),
		service.Get("/get-node-to-labels", withLabels("nodeToLabelsInfo", nodesToLabels)),
		service.Get("/label-mappings", withLabels("labelsToNodesInfo", labelsToNodes)),
		service.Get("/nodes/{node}/get-labels", withLabels("nodeLabelsInfo", nodeLabels)),
		service.Post("/add-node-labels", addLabels),
		service.Post("/remove-node-labels", removeLabels),
		service.Post("/replace-node-to-labels", replaceLabelsOnNodes).Limit(maxAssignmentBytes),
		service.Post("/nodes/{node}/replace-labels", replaceLabelsOnNode),

		service.Post("/delegation-token", a.issueToken),
		service.Post("/delegation-token/expiration", a.renewToken),
		service.Delete("/delegation-token", a.cancelToken),

		service.Get("/scheduler/{activities...}", noActivities),
		service.Post("/scheduler/logs", noActivities),
		service.Get("/reservation/list", noReservations),
		service.Post("/reservation/{action}", noReservations),
	}
}

// maxAssignmentBytes has room to assign 100,000 nodes at once.
const maxAssignmentBytes = 16 << 20

func unsupported(message string) func(*service.Call) error {
	return func(*service.Call) error { return httpx.Refuse(http.StatusNotImplemented, "%s", message) }
}
