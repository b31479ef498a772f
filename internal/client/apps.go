package client

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"heddle/internal/client/job"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
	"heddle/internal/manager/view"
	"heddle/internal/resource"
	"heddle/internal/site"
)

// jobType is the application type of a job.
const jobType = "HEDDLE"

// masterSize is ample for a master that is heddle itself.
var masterSize = resource.Of(128, 1)

// Submission says under what name, and where, a job runs.
type Submission struct {
	Name, Queue string
	// Priority is nil for the queue's default.
	Priority *int32
	Tags     []string
	// Lifetime is how long after its submission the application is killed; 0 leaves it to the queue.
	Lifetime time.Duration
}

// ResourceTypes returns the types that the manager counts.
func (c *Client) ResourceTypes(ctx context.Context) (resource.Types, error) {
	reply := &yarnpb.GetAllResourceTypeInfoResponseProto{}
	if err := c.call(ctx, "getResourceTypeInfo", &yarnpb.GetAllResourceTypeInfoRequestProto{}, reply); err != nil {
		return nil, err
	}
	return yarnpb.ResourceTypes(reply.ResourceTypeInfo)
}

// Submit starts a job, and returns once the manager has accepted it.
func (c *Client) Submit(ctx context.Context, s Submission, j job.Job) (yarnid.App, error) {
	j.Schedulers = c.addresses(func(m site.ManagerAddresses) string { return m.Scheduler })
	j.Protection = c.security.TokenLogin(token.Token{}).Protection
	launch, err := j.MasterContext()
	if err != nil {
		return yarnid.App{}, err
	}
	id, err := c.newApplication(ctx, j)
	if err != nil {
		return id, err
	}
	submission := &yarnpb.ApplicationSubmissionContextProto{
		ApplicationId: yarnpb.NewAppID(id), ApplicationName: &s.Name, ApplicationType: new(jobType),
		Queue: &s.Queue, ApplicationTags: s.Tags, AmContainerSpec: launch,
		Resource: yarnpb.NewResource(j.Types, masterSize),
		// A second master would run every rank again.
		MaxAppAttempts: new(int32(1)),
	}
	if j.Gang {
		submission.ApplicationTags = append(slices.Clone(s.Tags), fmt.Sprint("gang=", j.Count))
	}
	if s.Lifetime > 0 {
		submission.ApplicationTimeouts = []*yarnpb.ApplicationTimeoutMapProto{{
			ApplicationTimeoutType: yarnpb.ApplicationTimeoutTypeProto_APP_TIMEOUT_LIFETIME.Enum(), Timeout: new(int64(math.Ceil(s.Lifetime.Seconds()))),
		}}
	}
	if s.Priority != nil {
		submission.Priority = yarnpb.NewPriority(*s.Priority)
	}
	if j.Partition != "" {
		submission.NodeLabelExpression = &j.Partition
	}
	err = c.call(ctx, "submitApplication", &yarnpb.SubmitApplicationRequestProto{ApplicationSubmissionContext: submission},
		&yarnpb.SubmitApplicationResponseProto{})
	if err != nil {
		return id, err
	}
	return id, c.awaitAcceptance(ctx, id)
}

// newApplication gets an id for a job whose containers are not too large.
func (c *Client) newApplication(ctx context.Context, j job.Job) (yarnid.App, error) {
	reply := &yarnpb.GetNewApplicationResponseProto{}
	if err := c.call(ctx, "getNewApplication", &yarnpb.GetNewApplicationRequestProto{}, reply); err != nil {
		return yarnid.App{}, err
	}
	for i, t := range j.Types {
		key := "yarn.resource-types." + t.Name + ".maximum-allocation"
		if i <= resource.VCores {
			key = "yarn.scheduler.maximum-allocation-" + []string{"mb", "vcores"}[i]
		}
		// A maximum that cannot be read here is still enforced by the manager.
		if largest, err := reply.MaximumCapability.Vector(j.Types); err == nil && j.Size[i] > largest[i] {
			return yarnid.App{}, fmt.Errorf("a container of %s is over the maximum allocation of %s; ask for less, or raise %s",
				t.Format(j.Size[i]), t.Format(largest[i]), key)
		}
	}
	return reply.ApplicationId.App(), nil
}

// awaitAcceptance finds the refusals that YARN reports as a failed application,
// such as an unknown queue.
func (c *Client) awaitAcceptance(ctx context.Context, id yarnid.App) error {
	for began := time.Now(); ; {
		report, err := c.report(ctx, id)
		switch state := report.GetYarnApplicationState(); {
		case err != nil:
			return err
		case state == yarnpb.YarnApplicationStateProto_FAILED:
			return errors.New(report.GetDiagnostics())
		case state >= yarnpb.YarnApplicationStateProto_ACCEPTED:
			return nil
		case !sleep(ctx, job.Pause(began)):
			return ctx.Err()
		}
	}
}

func (c *Client) report(ctx context.Context, id yarnid.App) (*yarnpb.ApplicationReportProto, error) {
	reply := &yarnpb.GetApplicationReportResponseProto{}
	err := c.call(ctx, "getApplicationReport", &yarnpb.GetApplicationReportRequestProto{ApplicationId: yarnpb.NewAppID(id)}, reply)
	return reply.ApplicationReport, err
}

// Kill ends an application, and returns the state that it ended in.
func (c *Client) Kill(ctx context.Context, id yarnid.App, reason string) (view.AppState, error) {
	request := &yarnpb.KillApplicationRequestProto{ApplicationId: yarnpb.NewAppID(id), Diagnostics: &reason}
	for began := time.Now(); ; {
		reply := &yarnpb.KillApplicationResponseProto{}
		if err := c.call(ctx, "forceKillApplication", request, reply); err != nil {
			return "", err
		}
		if reply.GetIsKillCompleted() {
			report, err := c.report(ctx, id)
			return view.AppState(report.GetYarnApplicationState().String()), err
		}
		if !sleep(ctx, job.Pause(began)) {
			return "", ctx.Err()
		}
	}
}
