package timeline

import (
	"cmp"
	"maps"
	"net"
	"strconv"
	"time"

	"heddle/internal/manager/event"
	"heddle/internal/manager/record"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
)

type info map[string]any

// entity is the server's record of an application, an attempt or a container. It merges those of one id.
type entity struct {
	Type      string              `json:"entitytype"`
	ID        string              `json:"entity"`
	StartTime int64               `json:"starttime,omitempty"`
	Events    []entityEvent       `json:"events"`
	Filters   map[string][]string `json:"primaryfilters,omitempty"`
	Info      info                `json:"otherinfo,omitempty"`
}

type entityEvent struct {
	Type string `json:"eventtype"`
	Time int64  `json:"timestamp"`
	Info info   `json:"eventinfo,omitempty"`
}

// The names of an entity's events and facts start with its type.
const (
	appType       = "YARN_APPLICATION"
	attemptType   = "YARN_APPLICATION_ATTEMPT"
	containerType = "YARN_CONTAINER"
)

func (e *entity) named(facts info) info {
	named := info{}
	for name, value := range facts {
		named[e.Type+"_"+name] = value
	}
	return named
}

func (e *entity) happened(what string, at time.Time, facts info) {
	e.Events = append(e.Events, entityEvent{e.Type + "_" + what, at.UnixMilli(), e.named(facts)})
}

// entitiesOf returns what the server should hear of an event.
func (p *Publisher) entitiesOf(e event.Event) []*entity {
	switch e.Kind {
	case event.AppSubmitted, event.AppStarted, event.AppMoved:
		return []*entity{appEntity(e)}
	case event.AppEnded:
		// Only now is the final status known, which each attempt's end carries.
		entities := []*entity{appEntity(e)}
		for _, attempt := range e.Record.Attempts {
			entities = append(entities, p.attemptEntity(e, attempt, e.Record.End.Status))
		}
		return entities
	case event.AttemptRegistered:
		running := &entity{Type: appType, ID: e.App.String()}
		running.happened("STATE_UPDATED", e.Time, info{"STATE": "RUNNING"})
		return []*entity{p.attemptEntity(e, e.Attempt, ""), running}
	case event.AttemptEnded:
		return []*entity{p.attemptEntity(e, e.Attempt, "UNDEFINED")}
	case event.ContainerStarted, event.ContainerEnded:
		// A container that is announced again was published when it started.
		if (p.Settings.AllContainers || e.Container.Master) && !e.Recovered {
			return []*entity{p.containerEntity(e)}
		}
	}
	return nil
}

// appEntity repeats all that is known at each event, so that a lost one leaves no hole.
func appEntity(e event.Event) *entity {
	r, s := e.Record, e.Record.Submission
	app := &entity{Type: appType, ID: e.App.String(), StartTime: r.Submitted.UnixMilli()}
	app.Info = app.named(info{
		"NAME": s.Name, "TYPE": s.Type, "USER": r.User, "QUEUE": r.Queue, "SUBMITTED_TIME": r.Submitted.UnixMilli(), "TAGS": append([]string{}, s.Tags...),
		"UNMANAGED_APPLICATION": s.Unmanaged, "PRIORITY": r.Priority, "VIEW_ACLS": s.ViewACL, "STATE": "ACCEPTED",
	})
	app.Info["YARN_AM_NODE_LABEL_EXPRESSION"] = cmp.Or(r.MasterPartition, "<DEFAULT_PARTITION>")
	app.Info["YARN_APP_NODE_LABEL_EXPRESSION"] = "<Not set>"
	if s.Partition != nil {
		app.Info["YARN_APP_NODE_LABEL_EXPRESSION"] = cmp.Or(*s.Partition, "<DEFAULT_PARTITION>")
	}
	app.happened("CREATED", r.Submitted, nil)
	if !r.Launched.IsZero() {
		app.happened("LAUNCHED", r.Launched, nil)
	}
	if e.Kind != event.AppEnded {
		return app
	}
	end := info{"DIAGNOSTICS_INFO": r.End.Diagnostics, "FINAL_STATUS": r.End.Status, "STATE": r.End.State}
	if n := len(r.Attempts); n > 0 {
		end["LATEST_APP_ATTEMPT"] = e.App.Attempt(r.Attempts[n-1].Seq).String()
	}
	app.happened("FINISHED", r.End.Time, end)
	used, preempted := r.Meter.Seconds, r.Meter.PreemptedSeconds
	maps.Copy(app.Info, app.named(info{
		"MEMORY": int64(used[resource.Memory]), "CPU": int64(used[resource.VCores]),
		"MEM_PREEMPT_METRIC": int64(preempted[resource.Memory]), "CPU_PREEMPT_METRIC": int64(preempted[resource.VCores]),
	}))
	return app
}

// attemptEntity describes an attempt's end if there is a status, and otherwise its registration.
func (p *Publisher) attemptEntity(e event.Event, a *record.Attempt, status view.FinalStatus) *entity {
	attempt := &entity{
		Type: attemptType, ID: e.App.Attempt(a.Seq).String(), StartTime: a.Started.UnixMilli(), Filters: map[string][]string{attemptType + "_PARENT": {e.App.String()}},
	}
	facts := info{"TRACKING_URL": p.WebURL + "/proxy/" + e.App.String() + "/", "ORIGINAL_TRACKING_URL": cmp.Or(a.TrackingURL, "N/A")}
	if a.Node != "" {
		facts["MASTER_CONTAINER"] = a.Master.String()
	}
	if status == "" {
		facts["HOST"], facts["RPC_PORT"] = a.Host, a.RPCPort
		attempt.happened("REGISTERED", e.Time, facts)
		return attempt
	}
	facts["DIAGNOSTICS_INFO"], facts["FINAL_STATUS"], facts["STATE"] = a.Diagnostics, status, a.State
	attempt.happened("FINISHED", cmp.Or(a.Finished, e.Time), facts)
	return attempt
}

func (p *Publisher) containerEntity(e event.Event) *entity {
	c := e.Container
	container := &entity{Type: containerType, ID: c.ID.String(), StartTime: c.Created.UnixMilli(), Filters: map[string][]string{containerType + "_PARENT": {c.ID.Attempt.String()}}}
	host, portText, _ := net.SplitHostPort(c.Node)
	port, _ := strconv.Atoi(portText)
	container.Info = container.named(info{
		"ALLOCATED_MEMORY": c.Size[resource.Memory], "ALLOCATED_VCORE": c.Size[resource.VCores], "ALLOCATED_HOST": host, "ALLOCATED_PORT": port,
		"ALLOCATED_PRIORITY": c.Priority, "ALLOCATED_HOST_HTTP_ADDRESS": p.Settings.Scheme + c.NodeHTTPAddress,
	})
	container.happened("CREATED", c.Created, nil)
	if e.Kind == event.ContainerEnded {
		container.happened("FINISHED", e.Time, info{"DIAGNOSTICS_INFO": c.Diagnostics, "EXIT_STATUS": c.ExitStatus, "STATE": "COMPLETE"})
	}
	return container
}
