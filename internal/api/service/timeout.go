package service

import (
	"net/http"
	"strings"
	"time"

	"heddle/internal/api/httpx"
)

// Timeout reads the timeout of a drain, which is nil if the text is empty.
func Timeout(text string) (*time.Duration, error) {
	if text = strings.TrimSpace(text); text == "" {
		return nil, nil
	}
	d, err := time.ParseDuration(text)
	if err != nil {
		return nil, httpx.Refuse(http.StatusBadRequest, "timeout: %.80q is not a length of time; write one such as 90m or 2h", text)
	}
	return &d, nil
}
