package rpc

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager"
	"heddle/internal/manager/tokens"
	"heddle/internal/manager/view"
)

func (t *term) application(c *ipc.Conn, r *yarnpb.GetApplicationReportRequestProto) (*yarnpb.GetApplicationReportResponseProto, error) {
	app, err := t.loop.FindApp(caller(c), r.ApplicationId.App())
	if err != nil {
		return nil, err
	}
	report := t.appReport(app)
	if !app.Outline {
		t.addTokens(report, app, c.User)
	}
	return &yarnpb.GetApplicationReportResponseProto{ApplicationReport: report}, nil
}

// addTokens gives a viewer the way to call the master, and the owner of an
// unmanaged application the way to be it.
func (t *term) addTokens(report *yarnpb.ApplicationReportProto, app *view.App, user string) {
	attempt := app.Current()
	if attempt == nil {
		return
	}
	if app.Unmanaged && user == app.User && attempt.State == view.AttemptLaunched {
		report.AmRmToken = t.tokens.MasterToken(attempt.ID).Proto()
	}
	if t.Kerberos {
		if secret, err := t.loop.AttemptSecret(attempt.ID); err == nil {
			report.ClientToAmToken = tokens.ClientToken(attempt.ID, secret, user).Proto()
		}
	}
}

func (t *term) applications(c *ipc.Conn, r *yarnpb.GetApplicationsRequestProto) (*yarnpb.GetApplicationsResponseProto, error) {
	apps, err := t.loop.AppsFor(caller(c), t.ListViewableOnly || r.GetScope() == yarnpb.ApplicationsRequestScopeProto_VIEWABLE)
	if err != nil {
		return nil, err
	}
	var response yarnpb.GetApplicationsResponseProto
	filter := newAppFilter(r)
	for _, app := range apps {
		if r.Limit != nil && int64(len(response.Applications)) >= r.GetLimit() {
			break
		}
		outOfScope := r.GetScope() == yarnpb.ApplicationsRequestScopeProto_OWN && app.User != c.User
		if !outOfScope && filter.admits(app) {
			response.Applications = append(response.Applications, t.appReport(app))
		}
	}
	return &response, nil
}

// appFilter holds a request's lists as sets, so that long lists cost no more than their length.
type appFilter struct {
	*yarnpb.GetApplicationsRequestProto
	types, states, users, queues, tags choices
}

// choices admit anything if there are none.
type choices map[string]bool

func newChoices(values []string) choices {
	c := choices{}
	for _, value := range values {
		c[value] = true
	}
	return c
}

func (c choices) admit(values ...string) bool {
	return len(c) == 0 || slices.ContainsFunc(values, func(value string) bool { return c[value] })
}

func newAppFilter(r *yarnpb.GetApplicationsRequestProto) appFilter {
	return appFilter{
		GetApplicationsRequestProto: r,
		types:                       newChoices(each(r.ApplicationTypes, strings.ToLower)),
		states:                      newChoices(each(r.ApplicationStates, yarnpb.YarnApplicationStateProto.String)),
		users:                       newChoices(r.Users),
		queues:                      newChoices(r.Queues),
		tags:                        newChoices(each(r.ApplicationTags, strings.ToLower)),
	}
}

func (f appFilter) admits(app *view.App) bool {
	queueName := app.Queue[strings.LastIndexByte(app.Queue, '.')+1:]
	return f.types.admit(strings.ToLower(app.Type)) && f.states.admit(string(app.State)) && f.users.admit(app.User) &&
		f.queues.admit(app.Queue, queueName) && f.tags.admit(app.Tags...) &&
		(f.Name == nil || f.GetName() == app.Name) &&
		within(app.Submitted, f.GetStartBegin(), f.StartEnd) && within(app.Finished, f.GetFinishBegin(), f.FinishEnd)
}

func within(t time.Time, begin int64, end *int64) bool {
	return begin <= *millis(t) && *millis(t) <= *cmp.Or(end, new(int64(math.MaxInt64)))
}

func (t *term) viewableAttempt(c *ipc.Conn, id *yarnpb.ApplicationAttemptIdProto) (*view.App, view.Attempt, error) {
	app, err := t.loop.FindViewable(caller(c), id.GetApplicationId().App())
	if err != nil {
		return nil, view.Attempt{}, err
	}
	i := slices.IndexFunc(app.Attempts, func(a view.Attempt) bool { return a.ID == id.Attempt() })
	if i < 0 {
		return nil, view.Attempt{}, fmt.Errorf("%w: %s", manager.ErrAttemptNotFound, id.Attempt())
	}
	return app, app.Attempts[i], nil
}

func (t *term) attempt(c *ipc.Conn, r *yarnpb.GetApplicationAttemptReportRequestProto) (*yarnpb.GetApplicationAttemptReportResponseProto, error) {
	app, attempt, err := t.viewableAttempt(c, r.ApplicationAttemptId)
	if err != nil {
		return nil, err
	}
	return &yarnpb.GetApplicationAttemptReportResponseProto{ApplicationAttemptReport: t.attemptReport(app, attempt)}, nil
}

func (t *term) attempts(c *ipc.Conn, r *yarnpb.GetApplicationAttemptsRequestProto) (*yarnpb.GetApplicationAttemptsResponseProto, error) {
	app, err := t.loop.FindViewable(caller(c), r.ApplicationId.App())
	if err != nil {
		return nil, err
	}
	var response yarnpb.GetApplicationAttemptsResponseProto
	for _, attempt := range app.Attempts {
		response.ApplicationAttempts = append(response.ApplicationAttempts, t.attemptReport(app, attempt))
	}
	return &response, nil
}

func (t *term) container(c *ipc.Conn, r *yarnpb.GetContainerReportRequestProto) (*yarnpb.GetContainerReportResponseProto, error) {
	if _, _, err := t.viewableAttempt(c, r.ContainerId.GetAppAttemptId()); err != nil {
		return nil, err
	}
	container, err := t.loop.Container(r.ContainerId.Container())
	if err != nil {
		return nil, err
	}
	return &yarnpb.GetContainerReportResponseProto{ContainerReport: t.containerReport(container)}, nil
}

func (t *term) containers(c *ipc.Conn, r *yarnpb.GetContainersRequestProto) (*yarnpb.GetContainersResponseProto, error) {
	app, attempt, err := t.viewableAttempt(c, r.ApplicationAttemptId)
	if err != nil || attempt.ID != app.Current().ID {
		return nil, err // containers kept from earlier attempts belong to the latest
	}
	containers, err := t.loop.Containers(app.ID)
	if err != nil {
		return nil, err
	}
	return &yarnpb.GetContainersResponseProto{Containers: each(containers.Live, t.containerReport)}, nil
}
