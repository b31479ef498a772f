package rest

import (
	"net/http"
	"strings"

	"heddle/internal/api/httpx"
	"heddle/internal/api/service"
	"heddle/internal/hadoop/jaxb"
	"heddle/internal/manager/loop"
	"heddle/internal/policy"
)

func schedulerConfRoutes() []service.Route {
	const path = "/scheduler-conf"
	return []service.Route{
		service.Get(path, getSchedulerConf),
		service.Get(path+"/version", schedulerConfVersion),
		service.Put(path, plainErrors(putSchedulerConf)).Limit(service.MaxPolicyBytes),
		service.Post(path+"/validate", plainErrors(validateSchedulerConf)).Limit(service.MaxPolicyBytes),
		service.Get(path+"/format", plainErrors(formatSchedulerConf)),
	}
}

// plainErrors reports a refusal as text, since Hadoop's client prints the body as it is.
func plainErrors(handle func(*service.Call) error) func(*service.Call) error {
	return func(c *service.Call) error {
		if err := handle(c); err != nil {
			status := service.Status(err)
			if status == http.StatusConflict || status == http.StatusNotFound {
				status = http.StatusBadRequest
			}
			http.Error(c.W, err.Error(), status)
		}
		return nil
	}
}

func getSchedulerConf(c *service.Call) error {
	p, _, err := c.Policy()
	if err != nil {
		return err
	}
	return respondProperties(c, p)
}

func respondProperties(c *service.Call, p *policy.Policy) error {
	var properties []object
	for property := range p.Document().All() {
		properties = append(properties, object{"name": property.Key, "value": property.Value})
	}
	return respond(c, jaxb.Mapped, "configuration", object{"property": properties})
}

func schedulerConfVersion(c *service.Call) error {
	_, version, err := c.Policy()
	if err != nil {
		return err
	}
	return respond(c, jaxb.Mapped, "configversion", object{"versionID": version})
}

func putSchedulerConf(c *service.Call) error {
	change, err := readChange(c)
	if err == nil {
		_, err = c.Loop.ApplyPolicy(c.Caller, change)
	}
	return sayDone(c, err, "Configuration change successfully applied.")
}

func validateSchedulerConf(c *service.Call) error {
	change, err := readChange(c)
	if err != nil {
		return err
	}
	// The answer holds the whole policy.
	if _, _, err := c.Policy(); err != nil {
		return err
	}
	p, err := c.Loop.ValidatePolicy(c.Caller, change)
	if err != nil {
		return err
	}
	return respondProperties(c, p)
}

// formatSchedulerConf changes the policy on a GET, which any page can make a
// browser send, and with no Origin. So no browser may call it.
func formatSchedulerConf(c *service.Call) error {
	agent := c.R.UserAgent()
	if strings.HasPrefix(agent, "Mozilla") || strings.HasPrefix(agent, "Opera") || c.R.Method != http.MethodGet ||
		c.R.Header.Get("Origin") != "" || c.R.Header.Get("Sec-Fetch-Site") != "" {
		return httpx.Refuse(http.StatusForbidden, "this route discards edits, so browsers may not call it; use yarn schedulerconf -format")
	}
	return sayDone(c, c.Loop.ResetPolicy(c.Caller), "Configuration under store successfully formatted.")
}

func sayDone(c *service.Call, err error, text string) error {
	if err == nil {
		c.W.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = c.W.Write([]byte(text))
	}
	return err
}

// readChange reads Hadoop's SchedConfUpdateInfo, with our mappings added. An
// unknown field is refused: ignoring it would report a change that was not made.
func readChange(c *service.Call) (loop.PolicyChange, error) {
	body, err := readBody(c, "sched-conf")
	if err != nil {
		return loop.PolicyChange{}, err
	}
	body.Only("add-queue", "remove-queue", "update-queue", "global-updates", "global", "mappings", "subClusterId")
	change := policy.Change{
		Remove: body.Texts("remove-queue"), Add: queueChanges(body.All("add-queue")), Update: queueChanges(body.All("update-queue")),
		Global: keyValues(body, "global-updates"),
	}
	// Hadoop's client sends its global updates under both names.
	if change.Global == nil {
		change.Global = keyValues(body, "global")
	}
	for _, e := range body.All("mappings") {
		e.Only("op", "rules", "with", "position")
		change.Mappings = append(change.Mappings, policy.MappingChange{
			Op: policy.MappingOp(e.Text("op")), Rules: e.Texts("rules"), With: e.Texts("with"), Position: int(e.Int32("position")),
		})
	}
	return loop.PolicyChange{Edit: &change}, httpx.BadRequest(body.Err())
}

func queueChanges(elements []*jaxb.Element) []policy.QueueChange {
	var changes []policy.QueueChange
	for _, e := range elements {
		e.Only("queue-name", "params")
		changes = append(changes, policy.QueueChange{Path: e.Text("queue-name"), Set: keyValues(e, "params")})
	}
	return changes
}

// keyValues leaves values untrimmed, since the spaces of an ACL have meaning.
func keyValues(e *jaxb.Element, name string) []policy.KeyValue {
	var pairs []policy.KeyValue
	for _, entry := range entries(e, name) {
		pair := policy.KeyValue{Key: entry.Text("key")}
		if value := entry.Child("value"); value != nil {
			pair.Value = new(value.Raw())
		}
		pairs = append(pairs, pair)
	}
	return pairs
}
