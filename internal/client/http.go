package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"heddle/internal/site"
)

const (
	// answerPatience bounds one exchange with a manager, or a listing from an agent.
	answerPatience = time.Minute
	maxAnswerBytes = 1 << 30
)

// Refusal is an HTTP answer that reports an error.
type Refusal struct {
	Status  int
	Message string
}

func (r *Refusal) Error() string { return r.Message }

func hasStatus(err error, status int) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Status == status
}

// request is one HTTP call.
type request struct {
	method, path string
	query        url.Values
	// format is the media type of the body and of the answer that is wanted.
	format string
	body   []byte
}

// open sends r to a server. The caller closes the body of the answer.
func (c *Client) open(ctx context.Context, server string, r request) (*http.Response, error) {
	target := strings.TrimSuffix(server+r.path+"?"+r.query.Encode(), "?")
	req, err := http.NewRequestWithContext(ctx, r.method, target, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	if format := cmp.Or(r.format, "application/json"); r.body != nil {
		req.Header.Set("Content-Type", format)
	} else {
		req.Header.Set("Accept", format)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, errors.Unwrap(err) // without the URL, which callers name
	}
	if resp.StatusCode/100 != 2 {
		defer resp.Body.Close()
		return nil, readRefusal(resp)
	}
	return resp, nil
}

func readRefusal(resp *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<20))
	var known struct {
		Error           string
		RemoteException struct{ Message string }
	}
	message := strings.TrimSpace(string(body))
	if json.Unmarshal(body, &known) == nil {
		message = cmp.Or(known.Error, known.RemoteException.Message)
	}
	if message == "" || strings.HasPrefix(message, "<") {
		message = fmt.Sprintf("%s answered %s for %s", resp.Request.URL.Host, resp.Status, resp.Request.URL.Path)
		if resp.StatusCode == http.StatusNotFound && strings.HasPrefix(resp.Request.URL.Path, "/api/v1/") {
			message += ", as Hadoop's ResourceManager does; while that leads, use the yarn command"
		}
	}
	return &Refusal{resp.StatusCode, message}
}

// read sends r to a server, and returns the whole answer.
func (c *Client) read(ctx context.Context, server string, r request) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, answerPatience)
	defer cancel()
	resp, err := c.open(ctx, server, r)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return io.ReadAll(io.LimitReader(resp.Body, maxAnswerBytes))
}

// manager sends r to whichever manager leads. A relative path is under /api/v1.
func (c *Client) manager(ctx context.Context, r request) ([]byte, error) {
	if !strings.HasPrefix(r.path, "/") {
		r.path = "/api/v1/" + r.path
	}
	for deadline := time.Now().Add(c.patience); ; {
		addresses := c.leaderFirst(ctx, func(m site.ManagerAddresses) string { return m.Web })
		var err error
		for _, address := range addresses {
			var answer []byte
			if answer, err = c.read(ctx, c.site.WebURL(address), r); !mayRepeat(r, err) || ctx.Err() != nil {
				return answer, inDoubt(r, err)
			}
		}
		if time.Now().After(deadline) || !sleep(ctx, 200*time.Millisecond) {
			return nil, c.unreachable(addresses, err)
		}
	}
}

// mayRepeat reports whether r failed in a way that another manager might fix,
// and cannot have changed anything.
func mayRepeat(r request, err error) bool {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Status == http.StatusServiceUnavailable && r.method == http.MethodGet
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Op == "dial" || r.method == http.MethodGet
	}
	unanswered := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, context.DeadlineExceeded)
	return unanswered && r.method == http.MethodGet
}

// inDoubt says so if a change was sent and no answer came.
func inDoubt(r request, err error) error {
	if _, answered := errors.AsType[*Refusal](err); err == nil || answered || r.method == http.MethodGet {
		return err
	}
	return fmt.Errorf("no answer came, so the change may or may not have been made; look before repeating it: %w", err)
}

// fetch sends r to the manager, and decodes the answer.
func fetch[T any](ctx context.Context, c *Client, r request) (T, error) {
	var value T
	answer, err := c.manager(ctx, r)
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(answer, &value); err != nil {
		return value, fmt.Errorf("the answer to %s is not one of heddle's; is the manager Hadoop's? (%w)", r.path, err)
	}
	return value, nil
}

func get(path string, query url.Values) request {
	return request{method: http.MethodGet, path: path, query: query}
}

func post(path string, query url.Values, value any) request {
	body, _ := json.Marshal(value) // only plain data is passed
	return request{method: http.MethodPost, path: path, query: query, body: body}
}

// query builds parameters from names and values, leaving out empty ones.
func query(pairs ...string) url.Values {
	values := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			values.Set(pairs[i], pairs[i+1])
		}
	}
	return values
}
