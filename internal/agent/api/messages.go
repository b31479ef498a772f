package api

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"heddle/internal/agent/localize"
	"heddle/internal/agent/logs"
	"heddle/internal/agent/node"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/resource"
)

// stillRunning is the exit status of a container that has not ended.
const stillRunning = -1000

func newRequest(grant node.Grant, context *yarnpb.ContainerLaunchContextProto, wishes *yarnpb.LogAggregationContextProto) (node.Request, error) {
	r := node.Request{
		Grant: grant, ServiceData: map[string][]byte{},
		Logs:       logs.Patterns{Include: wishes.GetIncludePattern(), Exclude: wishes.GetExcludePattern()},
		RolledLogs: logs.Patterns{Include: wishes.GetRolledLogsIncludePattern(), Exclude: wishes.GetRolledLogsExcludePattern()},
	}
	for _, data := range context.GetServiceData() {
		r.ServiceData[data.GetKey()] = data.GetValue()
	}
	for _, acl := range context.GetApplication_ACLs() {
		if acl.GetAccessType() == yarnpb.ApplicationAccessTypeProto_APPACCESS_VIEW_APP {
			r.ViewACL = acl.GetAcl()
		} else {
			r.ModifyACL = acl.GetAcl()
		}
	}
	var err error
	r.Program, err = newProgram(context)
	return r, err
}

func newProgram(context *yarnpb.ContainerLaunchContextProto) (node.Program, error) {
	credentials, err := token.ParseCredentials(context.GetTokens())
	if err != nil {
		return node.Program{}, err
	}
	p := node.Program{
		Commands: context.GetCommand(), Tokens: credentials.Marshal(), Retry: newRetry(context.GetContainerRetryContext()),
		Env: map[string]string{}, Resources: map[string]localize.Resource{},
	}
	for _, variable := range context.GetEnvironment() {
		p.Env[variable.GetKey()] = variable.GetValue()
	}
	for _, named := range context.GetLocalResources() {
		if p.Resources[named.GetKey()], err = newResource(named.GetValue()); err != nil {
			return p, fmt.Errorf("the resource %q: %w", named.GetKey(), err)
		}
	}
	return p, nil
}

func newResource(message *yarnpb.LocalResourceProto) (localize.Resource, error) {
	url := message.GetResource()
	if url.GetFile() == "" || message.Type == nil || message.Visibility == nil {
		return localize.Resource{}, errors.New("it needs a URL, a type and a visibility")
	}
	r := localize.Resource{
		Scheme: strings.ToLower(cmp.Or(url.GetScheme(), "file")), Host: url.GetHost(), Path: url.GetFile(), Timestamp: message.GetTimestamp(),
		Type: localize.Type(message.GetType().String()), Visibility: localize.Visibility(message.GetVisibility().String()), Pattern: message.GetPattern(),
	}
	if url.GetPort() > 0 && r.Host != "" {
		r.Host += ":" + strconv.Itoa(int(url.GetPort()))
	}
	if url.GetUserInfo() != "" {
		r.Host = url.GetUserInfo() + "@" + r.Host
	}
	return r, nil
}

func newRetry(message *yarnpb.ContainerRetryContextProto) *node.Retry {
	if message.GetRetryPolicy() == yarnpb.ContainerRetryPolicyProto_NEVER_RETRY {
		return nil
	}
	retry := &node.Retry{
		Max:    int(message.GetMaxRetries()),
		Pause:  time.Duration(message.GetRetryInterval()) * time.Millisecond,
		Window: time.Duration(message.GetFailuresValidityInterval()) * time.Millisecond,
	}
	if message.GetRetryPolicy() == yarnpb.ContainerRetryPolicyProto_RETRY_ON_SPECIFIC_ERROR_CODES {
		retry.Statuses = []int{}
		for _, code := range message.GetErrorCodes() {
			retry.Statuses = append(retry.Statuses, int(code))
		}
	}
	return retry
}

// NewStatus returns the message for a container's status. As in Hadoop, a
// container that is localizing or dying counts as running.
func NewStatus(types resource.Types, s node.Status) *yarnpb.ContainerStatusProto {
	state, detail, end := yarnpb.ContainerStateProto_C_RUNNING, yarnpb.ContainerSubStateProto_CSS_RUNNING, node.End{Status: stillRunning}
	switch {
	case s.End != nil:
		state, detail, end = yarnpb.ContainerStateProto_C_COMPLETE, yarnpb.ContainerSubStateProto_CSS_DONE, *s.End
	case s.Stopping:
		detail = yarnpb.ContainerSubStateProto_CSS_COMPLETING
	case !s.Launched:
		detail = yarnpb.ContainerSubStateProto_CSS_SCHEDULED
	}
	return &yarnpb.ContainerStatusProto{
		ContainerId: yarnpb.NewContainerID(s.ID), State: &state, ContainerSubState: &detail, ExitStatus: new(int32(end.Status)), Diagnostics: &end.Diagnostics,
		Capability: yarnpb.NewResource(types, s.Vector(types)), ExecutionType: yarnpb.ExecutionTypeProto_GUARANTEED.Enum(),
	}
}

func newDownloads(id yarnid.Container, downloads []node.Download) *yarnpb.ContainerLocalizationStatusesProto {
	message := &yarnpb.ContainerLocalizationStatusesProto{ContainerId: yarnpb.NewContainerID(id)}
	for _, download := range downloads {
		status := &yarnpb.LocalizationStatusProto{ResourceKey: &download.Name, LocalizationState: yarnpb.LocalizationStateProto_L_PENDING.Enum()}
		if download.Err != nil {
			status.LocalizationState, status.Diagnostics = yarnpb.LocalizationStateProto_L_FAILED.Enum(), new(download.Err.Error())
		} else if download.Done {
			status.LocalizationState = yarnpb.LocalizationStateProto_L_COMPLETED.Enum()
		}
		message.LocalizationStatuses = append(message.LocalizationStatuses, status)
	}
	return message
}
