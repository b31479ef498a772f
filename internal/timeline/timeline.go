// Package timeline tells a site's timeline server, of version 1 or 1.5, of
// applications, attempts and containers, and renews the tokens that it issues.
package timeline

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"time"

	"heddle/internal/hadoop/token"
	"heddle/internal/manager/event"
	"heddle/internal/site"
)

// TokenKind is the kind of the server's delegation tokens.
const TokenKind = "TIMELINE_DELEGATION_TOKEN"

const (
	// Backlog is how many events wait for a server that is slow or down. Later ones are dropped.
	Backlog   = 100_000
	batchSize = 500
	maxAnswer = 1 << 20

	callPatience         = time.Minute
	firstPause, maxPause = 250 * time.Millisecond, 30 * time.Second
)

// Publisher is the manager's client of the server.
type Publisher struct {
	Settings  site.Timeline
	Transport http.RoundTripper // authenticates as the manager
	WebURL    string            // the manager's
	Log       *slog.Logger
}

// Run publishes events, in order, until ctx ends.
func (p *Publisher) Run(ctx context.Context, events *event.Buffer) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-events.Ready():
		}
		for batch := range slices.Chunk(events.Take(), batchSize) {
			var entities []*entity
			for _, e := range batch {
				if e.Kind == event.Gap {
					p.Log.Warn("the timeline server was too far behind, and will not hear of some events", "count", e.Lost, "from", e.Time)
				}
				entities = append(entities, p.entitiesOf(e)...)
			}
			if len(entities) > 0 {
				p.deliver(ctx, entities)
			}
		}
	}
}

// errMalformed is a refusal that sending the same again would not change.
var errMalformed = errors.New("the server refuses the request")

// deliver tries until the server has taken or refused the entities, or ctx ends.
func (p *Publisher) deliver(ctx context.Context, entities []*entity) {
	body, _ := json.Marshal(map[string]any{"entities": entities}) // strings and numbers cannot fail
	for pause := firstPause; ctx.Err() == nil; pause = min(2*pause, maxPause) {
		var answer struct{ Errors []json.RawMessage }
		err := p.call(ctx, http.MethodPost, nil, body, &answer)
		switch {
		case err == nil && len(answer.Errors) > 0:
			p.Log.Warn("the timeline server refused some entities", "count", len(answer.Errors), "first", string(answer.Errors[0]))
			return
		case errors.Is(err, errMalformed):
			p.Log.Warn("the timeline server refused some entities", "count", len(entities), "error", err)
			return
		case err == nil:
			if pause > firstPause {
				p.Log.Info("the timeline server is reached again")
			}
			return
		case pause == firstPause && ctx.Err() == nil:
			p.Log.Warn("cannot publish to the timeline server; events wait for it, and scheduling goes on", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// Renew extends a token's life. It asks the site's own server, whichever the token names.
func (p *Publisher) Renew(ctx context.Context, t token.Token) (time.Time, error) {
	var answer struct{ Long int64 }
	err := p.call(ctx, http.MethodPut, url.Values{"op": {"RENEWDELEGATIONTOKEN"}, "token": {t.Encode()}}, nil, &answer)
	return time.UnixMilli(answer.Long), err
}

// Cancel ends a token's life.
func (p *Publisher) Cancel(ctx context.Context, t token.Token) error {
	return p.call(ctx, http.MethodPut, url.Values{"op": {"CANCELDELEGATIONTOKEN"}, "token": {t.Encode()}}, nil, nil)
}

// call keeps the query, which may hold a token, out of its errors.
func (p *Publisher) call(ctx context.Context, method string, query url.Values, body []byte, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	address := p.Settings.Scheme + p.Settings.Address + "/ws/v1/timeline/"
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.URL.RawQuery = query.Encode()
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}}
	response, err := p.Transport.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("%s: %w", address, err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	switch {
	case response.StatusCode == http.StatusBadRequest:
		return fmt.Errorf("%w: %.300s", errMalformed, text)
	case response.StatusCode != http.StatusOK:
		return fmt.Errorf("%s answers %s", address, response.Status)
	case answer == nil:
		return err
	}
	return cmp.Or(err, json.Unmarshal(text, answer))
}
