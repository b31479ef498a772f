package web

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"heddle/internal/api/httpx"
	"heddle/internal/api/service"
)

const (
	// agentPatience is how long an agent may be silent.
	agentPatience = 10 * time.Second
	// maxAgentAnswer bounds a listing.
	maxAgentAnswer = 16 << 20
)

var errSilent = errors.New("it is silent")

// An agentRequest is a GET that the manager sends for a visitor.
type agentRequest struct {
	address, path string
	query         url.Values
	patience      time.Duration
}

func (ui *UI) readAgent(c *service.Call, address, path string, query url.Values, answer any) error {
	return ui.decodeAgent(c.R.Context(), c, agentRequest{address, path, query, agentPatience}, answer)
}

func (ui *UI) decodeAgent(ctx context.Context, c *service.Call, r agentRequest, answer any) error {
	response, err := ui.askAgent(ctx, c, r)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(io.LimitReader(response.Body, maxAgentAnswer)).Decode(answer); err != nil {
		return httpx.Refuse(http.StatusBadGateway, "the answer of the agent at %s cannot be read: %w", r.address, err)
	}
	return nil
}

// askAgent returns an answer of status 200. Its body may take any time, as long as it keeps coming.
func (ui *UI) askAgent(ctx context.Context, c *service.Call, r agentRequest) (*http.Response, error) {
	r.query.Set("user.name", c.Caller.User)
	ctx, cancel := context.WithCancelCause(ctx)
	body := &watchedBody{patience: r.patience, cancel: cancel, silence: time.AfterFunc(r.patience, func() { cancel(errSilent) })}
	defer body.silence.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.URL(r.address)+r.path+"?"+r.query.Encode(), nil)
	if err != nil {
		cancel(nil)
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	response, err := ui.Agents.RoundTrip(request)
	if err != nil {
		cancel(nil)
		return nil, httpx.Refuse(http.StatusBadGateway, "the agent at %s does not answer: %w", r.address, err)
	}
	body.ReadCloser, response.Body = response.Body, body
	if response.StatusCode == http.StatusOK {
		return response, nil
	}
	defer body.Close()
	text, _ := io.ReadAll(io.LimitReader(body, 500)) // The status says enough without it.
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") {
		text = []byte("a page, as Hadoop's NodeManager does")
	}
	status := http.StatusBadGateway
	if response.StatusCode == http.StatusNotFound || response.StatusCode == http.StatusForbidden {
		status = response.StatusCode
	}
	return nil, httpx.Refuse(status, "the agent at %s answers %s: %s", r.address, response.Status, strings.TrimSpace(string(text)))
}

// A watchedBody ends its request when one read takes too long.
type watchedBody struct {
	io.ReadCloser
	patience time.Duration
	silence  *time.Timer
	cancel   context.CancelCauseFunc
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.silence.Reset(b.patience)
	defer b.silence.Stop()
	return b.ReadCloser.Read(p)
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}
