package api

import (
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"heddle/internal/agent/gpu"
	"heddle/internal/agent/node"
	"heddle/internal/api/httpx"
	"heddle/internal/hadoop/jaxb"
	"heddle/internal/hadoop/jmx"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/resource"
	"heddle/internal/version"
)

func respond(w http.ResponseWriter, r *http.Request, root string, body jaxb.Object) error {
	jaxb.Document{Root: root, Body: body}.Respond(w, r, http.StatusOK)
	return nil
}

func (d *Server) nodeInfo(w http.ResponseWriter, r *http.Request) error {
	health, size, limits := d.Node.Health.Report(), d.Node.Size(), d.Node.Settings.Limits
	return respond(w, r, "nodeInfo", jaxb.Object{
		"id": d.Node.ID(), "nodeHostName": d.Node.Host, "nmStartupTime": d.Started.UnixMilli(),
		"nodeHealthy": health.Healthy, "healthReport": health.Text, "lastNodeUpdateTime": health.Checked.UnixMilli(),
		"totalPmemAllocatedContainersMB": size[resource.Memory], "pmemCheckEnabled": limits.Physical,
		"totalVmemAllocatedContainersMB": int64(float64(size[resource.Memory]) * limits.VirtualRatio), "vmemCheckEnabled": limits.Virtual,
		"totalVCoresAllocatedContainers": size[resource.VCores], "resourceTypes": strings.Join(d.Node.Types().Names(), ", "),
		"nodeManagerVersion": version.Hadoop, "nodeManagerBuildVersion": version.String(), "nodeManagerVersionBuiltOn": "",
		"hadoopVersion": version.Hadoop, "hadoopBuildVersion": version.String(), "hadoopVersionBuiltOn": "",
	})
}

// appStates are Hadoop's; heddle's applications are only ever in the first two.
var appStates = []string{"RUNNING", "FINISHED", "NEW", "INITING", "FINISHING_CONTAINERS_WAIT", "APPLICATION_RESOURCES_CLEANINGUP"}

func appState(app node.App) string {
	if app.Finished != 0 {
		return "FINISHED"
	}
	return "RUNNING"
}

func (d *Server) apps(w http.ResponseWriter, r *http.Request) error {
	state, user := r.FormValue("state"), r.FormValue("user")
	if state != "" && !slices.Contains(appStates, state) {
		return httpx.Refuse(http.StatusBadRequest, "Invalid application state %s; use one of %s", state, strings.Join(appStates, ", "))
	}
	v, containers := d.viewer(r), d.containerIDs()
	apps := slices.DeleteFunc(d.Node.Apps(), func(app node.App) bool {
		return state != "" && appState(app) != state || user != "" && app.User != user || !v.maySee(app.User, app.ViewACL)
	})
	return respond(w, r, "apps", jaxb.Object{"app": jaxb.Each(apps, func(app node.App) jaxb.Object { return appObject(app, containers) })})
}

func (d *Server) app(w http.ResponseWriter, r *http.Request) error {
	id, err := pathApp(r)
	if err != nil {
		return err
	}
	app, err := d.visibleApp(r, id)
	if err != nil {
		return err
	}
	return respond(w, r, "app", appObject(app, d.containerIDs()))
}

func (d *Server) containerIDs() map[yarnid.App][]string {
	ids := map[yarnid.App][]string{}
	for _, status := range d.Node.Statuses() {
		ids[status.ID.Attempt.App] = append(ids[status.ID.Attempt.App], status.ID.String())
	}
	return ids
}

func appObject(app node.App, containers map[yarnid.App][]string) jaxb.Object {
	return jaxb.Object{"id": app.ID.String(), "state": appState(app), "user": app.User, "containerids": containers[app.ID]}
}

func (d *Server) containers(w http.ResponseWriter, r *http.Request) error {
	return respond(w, r, "containers", jaxb.Object{"container": jaxb.Each(d.visibleContainers(r), d.containerObject)})
}

func (d *Server) container(w http.ResponseWriter, r *http.Request) error {
	id, err := pathContainer(r)
	if err != nil {
		return err
	}
	if _, err := d.visibleApp(r, id.Attempt.App); err != nil {
		return err
	}
	status, err := d.Node.Status(id)
	if err != nil {
		return err
	}
	return respond(w, r, "container", d.containerObject(status))
}

func containerState(s node.Status) string {
	switch {
	case s.End != nil:
		return "DONE"
	case s.Stopping:
		return "KILLING"
	case s.Launched:
		return "RUNNING"
	}
	return "LOCALIZING"
}

func logsPath(id yarnid.Container, owner string) string {
	return "/node/containerlogs/" + id.String() + "/" + url.PathEscape(owner)
}

func (d *Server) containerObject(s node.Status) jaxb.Object {
	end := node.End{Status: stillRunning}
	if s.End != nil {
		end = *s.End
	}
	var files []string
	if app, known := d.Node.App(s.ID.Attempt.App); known {
		described, _ := d.Node.Logs.Describe(s.ID, app.Account) // it may have no logs yet
		for _, file := range described.Files {
			files = append(files, file.Name)
		}
	}
	address := net.JoinHostPort(d.Node.Host, strconv.Itoa(d.Node.HTTPPort))
	return jaxb.Object{
		"id": s.ID.String(), "state": containerState(s), "exitCode": end.Status, "diagnostics": end.Diagnostics, "user": s.User,
		"totalMemoryNeededMB": s.Size[resource.MemoryName], "totalVCoresNeeded": s.Size[resource.VCoresName], "executionType": "GUARANTEED",
		"containerLogsLink": d.Node.Settings.Site.WebURL(address) + logsPath(s.ID, s.User), "nodeId": d.Node.ID(), "containerLogFiles": files,
		"memoryUsedMB": s.Use.Memory >> 20, "cpusUsed": s.Use.CPUs, "gpus": jaxb.Each(s.GPUs, gpuObject),
	}
}

func gpuObject(device gpu.Device) jaxb.Object {
	return jaxb.Object{"index": device.Index, "minorNumber": device.Minor, "uuid": jaxb.Optional(device.UUID), "productName": jaxb.Optional(device.Model)}
}

func (d *Server) resources(w http.ResponseWriter, r *http.Request) error {
	body := jaxb.Object{}
	if r.PathValue("name") == resource.GPUName {
		devices, holders := d.Node.Pool.Devices(), d.Node.Pool.Holders()
		var assigned []jaxb.Object
		for _, device := range devices {
			if holder, held := holders[device.Minor]; held {
				object := gpuObject(device)
				object["containerId"] = holder
				assigned = append(assigned, object)
			}
		}
		body = jaxb.Object{"totalGpuDevices": jaxb.Each(devices, gpuObject), "assignedGpuDevices": assigned}
	}
	jaxb.Document{Root: "nmGpuResourceInfo", Dialect: jaxb.Bare, Body: body}.Respond(w, r, http.StatusOK)
	return nil
}

func (d *Server) jmx(w http.ResponseWriter, r *http.Request) error {
	jmx.Respond(w, r, []jmx.Bean{{Name: "Hadoop:service=NodeManager,name=NodeManagerMetrics", Attributes: d.metrics}})
	return nil
}

func (d *Server) metrics() map[string]any {
	var memory, vcores, initing, running int64
	for _, s := range d.Node.Statuses() {
		if s.End != nil {
			continue
		}
		memory, vcores = memory+s.Size[resource.MemoryName], vcores+s.Size[resource.VCoresName]
		if s.Launched {
			running++
		} else {
			initing++
		}
	}
	counts, size, use := d.Node.Counts(), d.Node.Size(), d.Node.Use()
	return map[string]any{
		"modelerType": "NodeManagerMetrics", "tag.Context": "yarn", "tag.Hostname": d.Node.Host,
		"ContainersLaunched": counts.Launched, "ContainersCompleted": counts.Completed, "ContainersFailed": counts.Failed, "ContainersKilled": counts.Killed,
		"ContainersIniting": initing, "ContainersRunning": running, "AllocatedContainers": initing + running,
		"AllocatedGB": (memory + 1023) >> 10, "AvailableGB": (size[resource.Memory] - memory) >> 10,
		"AllocatedVCores": vcores, "AvailableVCores": size[resource.VCores] - vcores,
		"ContainerUsedMemGB": use.Memory >> 30, "ContainerCpuUtilization": use.CPUs, "CacheSizeBeforeClean": d.Node.CachedBytes(),
		"BadLocalDirs": d.Node.Health.Local.Bad(), "BadLogDirs": d.Node.Health.Logs.Bad(),
	}
}
