package server

import (
	"net/http"
	"time"

	"heddle/internal/api/httpx"
)

// stalledAfter is how long the loop may take no call before the probes fail.
const stalledAfter = 5 * time.Second

func (s *Server) probes() []httpx.Route {
	probe := func(path string, standbyStatus int, answer string) httpx.Route {
		return httpx.Route{Method: http.MethodGet, Path: path, Probe: true, Handle: func(w http.ResponseWriter, _ *http.Request) error {
			status, text := standbyStatus, "standby"
			if l := s.config.Active(); l != nil {
				status, text = http.StatusOK, answer
				if err := l.Healthy(stalledAfter); err != nil {
					status, text = http.StatusServiceUnavailable, err.Error()
				}
			}
			w.WriteHeader(status)
			_, _ = w.Write([]byte(text + "\n"))
			return nil
		}}
	}
	return []httpx.Route{
		probe("/healthz", http.StatusOK, "ok"),
		probe("/readyz", http.StatusServiceUnavailable, "ok"),
		probe("/isActive", http.StatusMethodNotAllowed, "I am Active!"),
	}
}
