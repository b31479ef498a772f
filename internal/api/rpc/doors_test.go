package rpc

import (
	"errors"
	"log/slog"
	"strings"
	"testing"

	"heddle/internal/hadoop/ipc"
)

func TestAuditNamesTheProxyAndStaysShort(t *testing.T) {
	var log strings.Builder
	leader := &term{Config: &Config{Audit: slog.New(slog.NewTextHandler(&log, nil))}}
	leader.audit(ipc.Caller{User: "ann", RealUser: "oozie"}, "get", "delegation token", errors.New(strings.Repeat("x", 1<<20)))
	if line := log.String(); !strings.Contains(line, "via=oozie result=refused") || len(line) > 5000 {
		t.Errorf("the line has %d bytes: %.200s", len(line), line)
	}
}
