package rest

import (
	"net/http"
	"time"

	"heddle/internal/api/httpx"
	"heddle/internal/api/service"
	"heddle/internal/hadoop/jaxb"
	"heddle/internal/manager/view"
)

// An appField is a part of an application that has a GET and a PUT of its own.
type appField struct {
	root    string
	dialect jaxb.Dialect
	show    func(*view.App) object
	change  func(*service.Call, *view.App, *jaxb.Element) error
}

var (
	appState = appField{"appstate", jaxb.Mapped,
		func(app *view.App) object { return object{"state": string(app.State)} }, setState}
	appQueue = appField{"appqueue", jaxb.Bare,
		func(app *view.App) object { return object{"queue": app.Queue} }, setQueue}
	appPriority = appField{"applicationpriority", jaxb.Bare,
		func(app *view.App) object { return object{"priority": app.Priority} }, setPriority}
	appTimeout  = appField{"timeout", jaxb.Wrapped, timeoutInfo, setTimeout}
	appTimeouts = appField{"timeouts", jaxb.Wrapped,
		func(app *view.App) object { return object{"timeout": []object{timeoutInfo(app)}} }, nil}
)

func (f appField) get(c *service.Call) error {
	app, err := c.App()
	if err != nil {
		return err
	}
	return respond(c, f.dialect, f.root, f.show(app))
}

func (f appField) put(c *service.Call) error {
	app, err := c.App()
	if err != nil {
		return err
	}
	body, err := readBody(c, f.root)
	if err != nil {
		return err
	}
	if err := f.change(c, app, body); err != nil {
		return err
	}
	return f.get(c)
}

func readBody(c *service.Call, root string) (*jaxb.Element, error) {
	body, err := jaxb.ReadRequest(c.R, root)
	return body, httpx.BadRequest(err)
}

// require refuses a body that lacks the field, or in which a value was malformed.
func require(body *jaxb.Element, field string) error {
	if body.Child(field) == nil {
		return httpx.Refuse(http.StatusBadRequest, "the body has no %q", field)
	}
	return httpx.BadRequest(body.Err())
}

func setState(c *service.Call, app *view.App, body *jaxb.Element) error {
	switch state := view.AppState(body.Text("state")); state {
	case view.AppKilled:
		return c.Loop.Kill(c.Caller, app.ID, body.Text("diagnostics"))
	case app.State:
		return nil
	default:
		return httpx.Refuse(http.StatusBadRequest, "only KILLED is allowed as a target state, not %q", state)
	}
}

func setQueue(c *service.Call, app *view.App, body *jaxb.Element) error {
	queue := body.Text("queue")
	if err := require(body, "queue"); err != nil {
		return err
	}
	return c.Loop.Move(c.Caller, app.ID, queue)
}

func setPriority(c *service.Call, app *view.App, body *jaxb.Element) error {
	priority := body.Int32("priority")
	if err := require(body, "priority"); err != nil {
		return err
	}
	return c.Loop.SetPriority(c.Caller, app.ID, priority)
}

func setTimeout(c *service.Call, app *view.App, body *jaxb.Element) error {
	if _, err := oneOf("type", body.Text("type"), []string{"LIFETIME"}); err != nil {
		return err
	}
	deadline, err := time.Parse("2006-01-02T15:04:05Z0700", body.Text("expiryTime"))
	if err != nil {
		return httpx.Refuse(http.StatusBadRequest, "expiryTime: %q is not a time such as 2030-01-02T15:04:05.000+0000", body.Text("expiryTime"))
	}
	return c.Loop.SetDeadline(c.Caller, app.ID, deadline)
}

func getTimeoutOfType(c *service.Call) error {
	if _, err := oneOf("type", c.R.PathValue("type"), []string{"LIFETIME"}); err != nil {
		return err
	}
	return appTimeout.get(c)
}
