package rest

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"heddle/internal/api/httpx"
	"heddle/internal/api/service"
	"heddle/internal/api/submission"
	"heddle/internal/hadoop/jaxb"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager/view"
)

// maxSubmissionBytes has room for the largest launch context, in base64.
const maxSubmissionBytes = 8 << 20

var submissionFields = []string{
	"application-id", "application-name", "application-type", "application-tags", "queue", "priority", "resource",
	"am-container-spec", "unmanaged-AM", "max-app-attempts", "attempt-failures-validity-interval",
	"keep-containers-across-application-attempts", "cancel-tokens-when-complete", "log-aggregation-context",
	"app-node-label-expression", "am-container-node-label-expression", "reservation-id",
}

func ifSubmittable(handle func(*service.Call) error) func(*service.Call) error {
	return func(c *service.Call) error {
		if c.NoRESTSubmission {
			return httpx.Refuse(http.StatusForbidden, "App submission via REST is disabled, by yarn.webapp.enable-rest-app-submissions")
		}
		return handle(c)
	}
}

func newApplication(c *service.Call) error {
	cluster, err := c.Loop.Cluster()
	if err != nil {
		return err
	}
	id, largest, err := c.Loop.NewApplication()
	if err != nil {
		return err
	}
	return respond(c, jaxb.Bare, "NewApplication", object{
		"application-id":              id.String(),
		"maximum-resource-capability": resourceInfo(view.Resources{Types: cluster.Types, Vector: largest}),
	})
}

// submit turns the body into the message that RPC clients send, so that both
// APIs submit alike.
func submit(c *service.Call) error {
	cluster, err := c.Loop.Cluster()
	if err != nil {
		return err
	}
	body, err := readBody(c, "application-submission-context")
	if err != nil {
		return err
	}
	message, err := submissionMessage(body, view.Resources{Types: cluster.Types})
	if err != nil {
		return httpx.BadRequest(err)
	}
	s, err := submission.Read(cluster.Types, message)
	if err != nil {
		return httpx.BadRequest(err)
	}
	if err := c.Loop.Submit(c.Caller, s); err != nil {
		return err
	}
	// Hadoop accepts fields that it does not know, and some clients send them.
	if unknown := body.Others(submissionFields...); len(unknown) > 0 {
		c.W.Header().Set("Warning", fmt.Sprintf("299 heddle %+.300q", "ignored fields: "+strings.Join(unknown, ", ")))
	}
	c.W.Header().Set("Location", c.URL(c.R.Host)+hadoopRoot+"/apps/"+s.ID.String())
	c.W.WriteHeader(http.StatusAccepted)
	return nil
}

func submissionMessage(body *jaxb.Element, zero view.Resources) (*yarnpb.ApplicationSubmissionContextProto, error) {
	id, idErr := yarnid.ParseApp(body.Text("application-id"))
	size, sizeErr := readResource(body.Child("resource"), zero)
	spec, specErr := launchContext(body.Child("am-container-spec"))
	m := &yarnpb.ApplicationSubmissionContextProto{
		ApplicationId: yarnpb.NewAppID(id), AmContainerSpec: spec, Resource: yarnpb.NewResource(zero.Types, size),
		ApplicationName: optional(body, "application-name"), ApplicationType: optional(body, "application-type"),
		Queue: optional(body, "queue"), NodeLabelExpression: optional(body, "app-node-label-expression"),
		ApplicationTags:       body.Child("application-tags").Texts("tag"),
		UnmanagedAm:           new(body.Bool("unmanaged-AM", false)),
		MaxAppAttempts:        new(body.Int32("max-app-attempts")),
		LogAggregationContext: logContext(body.Child("log-aggregation-context")),

		AttemptFailuresValidityInterval:         new(body.Int64("attempt-failures-validity-interval")),
		CancelTokensWhenComplete:                new(body.Bool("cancel-tokens-when-complete", true)),
		KeepContainersAcrossApplicationAttempts: new(body.Bool("keep-containers-across-application-attempts", false)),
	}
	if body.Child("priority") != nil {
		m.Priority = yarnpb.NewPriority(body.Int32("priority"))
	}
	if partition := optional(body, "am-container-node-label-expression"); partition != nil {
		m.AmContainerResourceRequest = []*yarnpb.ResourceRequestProto{
			{ResourceName: new("*"), Capability: m.Resource, NumContainers: new(int32(1)), NodeLabelExpression: partition},
		}
	}
	if body.Text("reservation-id") != "" {
		return nil, errors.New("reservation-id: the reservation system is not supported")
	}
	return m, errors.Join(idErr, sizeErr, specErr, body.Err())
}

func optional(e *jaxb.Element, name string) *string {
	if text := e.Text(name); text != "" {
		return &text
	}
	return nil
}

func logContext(e *jaxb.Element) *yarnpb.LogAggregationContextProto {
	if e == nil {
		return nil
	}
	return &yarnpb.LogAggregationContextProto{
		IncludePattern: optional(e, "log-include-pattern"), ExcludePattern: optional(e, "log-exclude-pattern"),
		RolledLogsIncludePattern:       optional(e, "rolled-log-include-pattern"),
		RolledLogsExcludePattern:       optional(e, "rolled-log-exclude-pattern"),
		LogAggregationPolicyClassName:  optional(e, "log-aggregation-policy-class-name"),
		LogAggregationPolicyParameters: optional(e, "log-aggregation-policy-parameters"),
	}
}

// entries returns those of a Java map, and refuses a map written in any other way.
func entries(e *jaxb.Element, name string) []*jaxb.Element {
	e.Child(name).Only("entry")
	all := e.Child(name).All("entry")
	for _, entry := range all {
		entry.Only("key", "value")
	}
	return all
}

func launchContext(e *jaxb.Element) (*yarnpb.ContainerLaunchContextProto, error) {
	spec := new(yarnpb.ContainerLaunchContextProto)
	var problems []error
	e.Child("commands").Only("command")
	for _, command := range e.Child("commands").All("command") {
		spec.Command = append(spec.Command, command.Raw())
	}
	for _, entry := range entries(e, "environment") {
		spec.Environment = append(spec.Environment,
			&yarnpb.StringStringMapProto{Key: new(entry.Text("key")), Value: new(entry.Child("value").Raw())})
	}
	for _, entry := range entries(e, "local-resources") {
		file, err := localResource(entry.Child("value"))
		spec.LocalResources = append(spec.LocalResources, &yarnpb.StringLocalResourceMapProto{Key: new(entry.Text("key")), Value: file})
		problems = append(problems, within("local-resources", entry, err))
	}
	for _, entry := range entries(e, "service-data") {
		data, err := decodeBase64(entry.Text("value"))
		spec.ServiceData = append(spec.ServiceData, &yarnpb.StringBytesMapProto{Key: new(entry.Text("key")), Value: data})
		problems = append(problems, within("service-data", entry, err))
	}
	for _, entry := range entries(e, "application-acls") {
		kind, err := enum[yarnpb.ApplicationAccessTypeProto](yarnpb.ApplicationAccessTypeProto_value, "APPACCESS_", entry, "key")
		spec.Application_ACLs = append(spec.Application_ACLs, &yarnpb.ApplicationACLMapProto{AccessType: kind, Acl: new(entry.Child("value").Raw())})
		problems = append(problems, within("application-acls", entry, err))
	}
	credentials, err := readCredentials(e.Child("credentials"))
	spec.Tokens = credentials.Marshal()
	return spec, errors.Join(append(problems, err)...)
}

func within(list string, entry *jaxb.Element, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %q: %w", list, entry.Text("key"), err)
}

func enum[T ~int32](values map[string]int32, prefix string, e *jaxb.Element, field string) (*T, error) {
	value, ok := values[prefix+strings.ToUpper(e.Text(field))]
	if !ok {
		return nil, fmt.Errorf("%q is not a known %s", e.Text(field), field)
	}
	return new(T(value)), nil
}

func localResource(e *jaxb.Element) (*yarnpb.LocalResourceProto, error) {
	u, err := url.Parse(e.Text("resource"))
	if err != nil {
		return nil, err
	}
	location := &yarnpb.URLProto{Scheme: &u.Scheme, File: &u.Path, Port: new(int32(-1))}
	if u.Host != "" {
		location.Host = new(u.Hostname())
	}
	if u.User != nil {
		location.UserInfo = new(u.User.String())
	}
	if port, err := strconv.ParseInt(u.Port(), 10, 32); err == nil {
		location.Port = new(int32(port))
	}
	kind, kindErr := enum[yarnpb.LocalResourceTypeProto](yarnpb.LocalResourceTypeProto_value, "", e, "type")
	visibility, visibilityErr := enum[yarnpb.LocalResourceVisibilityProto](yarnpb.LocalResourceVisibilityProto_value, "", e, "visibility")
	return &yarnpb.LocalResourceProto{
		Resource: location, Type: kind, Visibility: visibility, Pattern: optional(e, "pattern"),
		Size: new(e.Int64("size")), Timestamp: new(e.Int64("timestamp")),
	}, errors.Join(kindErr, visibilityErr)
}

func readCredentials(e *jaxb.Element) (token.Credentials, error) {
	var credentials token.Credentials
	var problems []error
	for _, entry := range entries(e, "tokens") {
		t, err := token.Decode(entry.Text("value"))
		credentials.Add(entry.Text("key"), t)
		problems = append(problems, within("tokens", entry, err))
	}
	for _, entry := range entries(e, "secrets") {
		secret, err := decodeBase64(entry.Text("value"))
		credentials.AddSecret(entry.Text("key"), secret)
		problems = append(problems, within("secrets", entry, err))
	}
	return credentials, errors.Join(problems...)
}

// decodeBase64 takes both alphabets, padded or not, as Hadoop does.
func decodeBase64(text string) ([]byte, error) {
	return base64.RawURLEncoding.DecodeString(strings.NewReplacer("+", "-", "/", "_", "=", "").Replace(text))
}
