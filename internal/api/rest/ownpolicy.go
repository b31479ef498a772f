package rest

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"strconv"

	"heddle/internal/api/httpx"
	"heddle/internal/api/service"
	"heddle/internal/manager"
	"heddle/internal/manager/loop"
	"heddle/internal/manager/view"
	"heddle/internal/policy"
)

func policyRoutes() []service.Route {
	return []service.Route{
		service.Get(v1+"/policy", export),
		service.Get(v1+"/policy/history", asJSON(history)),
		service.Post(v1+"/policy/plan", changePolicy(replacement, true)).Limit(service.MaxPolicyBytes),
		service.Post(v1+"/policy/apply", changePolicy(replacement, false)).Limit(service.MaxPolicyBytes),
		service.Post(v1+"/policy/edit", changePolicy(edit, false)).Limit(service.MaxPolicyBytes),
		service.Post(v1+"/policy/rollback", changePolicy(rollback, false)),
		service.Get(v1+"/mappings", asJSON(mappings)),
		service.Get(v1+"/mappings/test", asJSON(testMapping)),
		service.Get(v1+"/trace", asJSON(trace)),
	}
}

func export(c *service.Call) error {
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

func history(c *service.Call) ([]view.Version, error) {
	if _, _, err := c.Policy(); err != nil {
		return nil, err
	}
	return c.Loop.History()
}

// changePolicy plans or applies the change that read finds in the request.
func changePolicy(read func(*service.Call) (loop.PolicyChange, error), onlyPlan bool) func(*service.Call) error {
	return asJSON(func(c *service.Call) (*view.Plan, error) {
		change, readErr := read(c)
		base, baseErr := number(c, "base", 0, 0)
		from, fromErr := number(c, "from", 0, 0)
		dryRun, dryErr := oneOf("dryRun", cmp.Or(c.Query("dryRun"), "false"), []string{"true", "false"})
		if err := errors.Join(readErr, baseErr, fromErr, dryErr); err != nil {
			return nil, err
		}
		change.Base, change.Comment = base, c.Query("comment")
		if from != 0 {
			var err error
			if change, _, err = c.Loop.MergePolicy(c.Caller, change, from, nil); err != nil {
				return nil, err
			}
		}
		if onlyPlan || dryRun == "true" {
			return c.Loop.PlanPolicy(c.Caller, change)
		}
		return c.Loop.ApplyPolicy(c.Caller, change)
	})
}

func replacement(c *service.Call) (loop.PolicyChange, error) {
	text, err := io.ReadAll(c.R.Body)
	if err != nil {
		return loop.PolicyChange{}, httpx.BadRequest(err)
	}
	return service.Replacement(cmp.Or(c.Query("file"), "capacity-scheduler.xml"), text)
}

func edit(c *service.Call) (loop.PolicyChange, error) {
	change, err := readJSON[policy.Change](c)
	return loop.PolicyChange{Edit: &change}, err
}

func rollback(c *service.Call) (loop.PolicyChange, error) {
	version, err := number(c, "version", 1, 0)
	if err == nil && version == 0 {
		err = httpx.Refuse(http.StatusBadRequest, "add ?version=N, the version to go back to")
	}
	return loop.PolicyChange{Rollback: version}, err
}

func mappings(c *service.Call) ([]policy.Rule, error) {
	p, _, err := c.Policy()
	if err != nil {
		return nil, err
	}
	return nonNil(p.Rules(), nil)
}

// testMapping lets anybody ask where their own applications go.
func testMapping(c *service.Call) (policy.Placement, error) {
	user := manager.Caller{User: cmp.Or(c.Query("user"), c.Caller.User), Groups: c.List("groups")}
	if user.User != c.Caller.User || user.Groups != nil {
		if _, _, err := c.Policy(); err != nil {
			return policy.Placement{}, err
		}
	}
	return c.Loop.Place(user, c.Query("name"), c.Query("queue"))
}

// trace names every user's applications, so it is as private as the policy.
func trace(c *service.Call) (*view.Trace, error) {
	if _, _, err := c.Policy(); err != nil {
		return nil, err
	}
	return c.Loop.Trace()
}
