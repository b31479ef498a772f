package rest

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"strconv"

	"heddle/internal/api/call"
	"heddle/internal/api/door"
	"heddle/internal/manager"
	"heddle/internal/manager/loop"
	"heddle/internal/manager/view"
	"heddle/internal/policy"
)

func policyRoutes() []call.Route {
	return []call.Route{
		call.Get(v1+"/policy", export),
		call.Get(v1+"/policy/history", asJSON(history)),
		call.Post(v1+"/policy/plan", changePolicy(replacement, true)).Limit(call.MaxPolicyBytes),
		call.Post(v1+"/policy/apply", changePolicy(replacement, false)).Limit(call.MaxPolicyBytes),
		call.Post(v1+"/policy/edit", changePolicy(edit, false)).Limit(call.MaxPolicyBytes),
		call.Post(v1+"/policy/rollback", changePolicy(rollback, false)),
		call.Get(v1+"/mappings", asJSON(mappings)),
		call.Get(v1+"/mappings/test", asJSON(testMapping)),
		call.Get(v1+"/trace", asJSON(trace)),
	}
}

func export(c *call.Call) error {
	p, live, err := c.Policy()
	if err != nil {
		return err
	}
	version, err := number(c, "version", 1, live)
	if err != nil {
		return err
	}
	text := p.Export()
	if version != live {
		document, err := c.Loop.PolicyAt(version)
		if err != nil {
			return err
		}
		text = document.XML()
	}
	c.W.Header().Set("Content-Type", "application/xml")
	c.W.Header().Set("Heddle-Policy-Version", strconv.FormatInt(version, 10))
	_, _ = c.W.Write(text)
	return nil
}

func history(c *call.Call) ([]view.Version, error) {
	if _, _, err := c.Policy(); err != nil {
		return nil, err
	}
	return c.Loop.History()
}

// changePolicy plans or applies the change that read finds in the request.
func changePolicy(read func(*call.Call) (loop.PolicyChange, error), onlyPlan bool) func(*call.Call) error {
	return asJSON(func(c *call.Call) (*view.Plan, error) {
		change, readErr := read(c)
		base, baseErr := number(c, "base", 0, 0)
		dryRun, dryErr := oneOf("dryRun", cmp.Or(c.Query("dryRun"), "false"), []string{"true", "false"})
		if err := errors.Join(readErr, baseErr, dryErr); err != nil {
			return nil, err
		}
		change.Base, change.Comment = base, c.Query("comment")
		if onlyPlan || dryRun == "true" {
			return c.Loop.PlanPolicy(c.Caller, change)
		}
		return c.Loop.ApplyPolicy(c.Caller, change)
	})
}

func replacement(c *call.Call) (loop.PolicyChange, error) {
	text, err := io.ReadAll(c.R.Body)
	if err != nil {
		return loop.PolicyChange{}, door.BadRequest(err)
	}
	return call.Replacement(cmp.Or(c.Query("file"), "capacity-scheduler.xml"), text)
}

func edit(c *call.Call) (loop.PolicyChange, error) {
	change, err := readJSON[policy.Change](c)
	return loop.PolicyChange{Edit: &change}, err
}

func rollback(c *call.Call) (loop.PolicyChange, error) {
	version, err := number(c, "version", 1, 0)
	if err == nil && version == 0 {
		err = door.Refuse(http.StatusBadRequest, "add ?version=N, the version to go back to")
	}
	return loop.PolicyChange{Rollback: version}, err
}

func mappings(c *call.Call) ([]policy.Rule, error) {
	p, _, err := c.Policy()
	if err != nil {
		return nil, err
	}
	return nonNil(p.Rules(), nil)
}

// testMapping lets anybody ask where their own applications go.
func testMapping(c *call.Call) (policy.Placement, error) {
	user := manager.Caller{User: cmp.Or(c.Query("user"), c.Caller.User), Groups: c.List("groups")}
	if user.User != c.Caller.User || user.Groups != nil {
		if _, _, err := c.Policy(); err != nil {
			return policy.Placement{}, err
		}
	}
	return c.Loop.Place(user, c.Query("name"), c.Query("queue"))
}

// trace names every user's applications, so it is as private as the policy.
func trace(c *call.Call) (*view.Trace, error) {
	if _, _, err := c.Policy(); err != nil {
		return nil, err
	}
	return c.Loop.Trace()
}
