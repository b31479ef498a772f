package javaaux

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"heddle/internal/agent/node"
	"heddle/internal/hadoop/yarnid"
	"heddle/internal/resource"
)

// startPatience is how long a container's start waits for a service to take its data.
const startPatience = 15 * time.Second

// subject is an application or a container, as one service knows it.
type subject struct{ service, id string }

// event is a request that has yet to be answered.
type event struct {
	request
	done chan struct{} // closed when there is nothing more to wait for
}

// post queues the start or the end of a subject.
func (h *Helper) post(of subject, r request) (done <-chan struct{}) {
	h.mu.Lock()
	defer h.mu.Unlock()
	e := event{r, make(chan struct{})}
	if r.starts() {
		h.running[of] = r
	} else {
		delete(h.running, of)
	}
	if h.down {
		close(e.done)
		h.owe(r)
		return e.done
	}
	h.queue = append(h.queue, e)
	select {
	case h.news <- struct{}{}:
	default:
	}
	return e.done
}

func (r request) starts() bool { return strings.HasPrefix(r[0], "start") }

// owe keeps the end of an application for the next JVM, whose services will find
// the application in their recovery folders. The caller holds the mutex.
func (h *Helper) owe(r request) {
	if r[0] == "stopApp" {
		h.queue = append(h.queue, event{r, make(chan struct{})})
	}
}

func (h *Helper) markDown() {
	h.mu.Lock()
	defer h.mu.Unlock()
	unanswered := h.queue
	h.down, h.queue = true, nil
	for _, e := range unanswered {
		close(e.done)
		h.owe(e.request)
	}
}

// markUp queues what runs on the node, applications before containers.
func (h *Helper) markUp() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.down, h.fault = false, nil
	for _, r := range slices.SortedFunc(maps.Values(h.running), slices.Compare) {
		h.queue = append(h.queue, event{r, make(chan struct{})})
	}
}

// deliver empties the queue. As in Hadoop, a service's exception is only logged.
func (h *Helper) deliver(ctx context.Context, j *jvm) error {
	for {
		h.mu.Lock()
		queue := h.queue
		h.mu.Unlock()
		if len(queue) == 0 {
			return nil
		}
		e := queue[0]
		_, err := j.call(ctx, e.request)
		if _, ok := errors.AsType[thrown](err); ok {
			h.Log.Warn("an auxiliary service failed on an event", "service", e.request[1], "event", e.request[0], "error", err)
		} else if err != nil {
			return err
		}
		h.mu.Lock()
		h.queue = h.queue[1:]
		h.mu.Unlock()
		close(e.done)
	}
}

// Service returns one of the helper's services.
func (h *Helper) Service(name string) node.Service { return service{h, name} }

type service struct {
	helper *Helper
	name   string
}

func (s service) Metadata() []byte {
	s.helper.mu.Lock()
	defer s.helper.mu.Unlock()
	return s.helper.metadata[s.name]
}

func (s service) Health() error {
	s.helper.mu.Lock()
	defer s.helper.mu.Unlock()
	if s.helper.fault != nil {
		return fmt.Errorf("the auxiliary service %s is down: %w", s.name, s.helper.fault)
	}
	return nil
}

func (s service) StartApp(ctx context.Context, app yarnid.App, user string, data []byte) error {
	wait(ctx, s.postApp("startApp", app, user, string(data)))
	return nil
}

// StopApp waits too, since the application's record must outlast the service's own.
func (s service) StopApp(ctx context.Context, app yarnid.App) { wait(ctx, s.postApp("stopApp", app)) }

func wait(ctx context.Context, done <-chan struct{}) {
	select {
	case <-done:
	case <-ctx.Done():
	case <-time.After(startPatience):
	}
}

func (s service) postApp(verb string, app yarnid.App, more ...string) <-chan struct{} {
	return s.helper.post(subject{s.name, app.String()}, append(request{verb, s.name, fmt.Sprint(app.ClusterTime), fmt.Sprint(app.Seq)}, more...))
}

func (s service) StartContainer(_ context.Context, g node.Grant) {
	s.postContainer("startContainer", g)
}
func (s service) StopContainer(_ context.Context, g node.Grant) { s.postContainer("stopContainer", g) }

func (s service) postContainer(verb string, g node.Grant) {
	s.helper.post(subject{s.name, g.ID.String()}, request{
		verb, s.name, g.ID.String(), g.User, fmt.Sprint(g.Size[resource.MemoryName]), fmt.Sprint(g.Size[resource.VCoresName]), strconv.FormatBool(g.Master),
	})
}
