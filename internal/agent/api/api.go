// Package api holds an agent's APIs: the container-management protocol, which
// masters and the manager call, and the node's HTTP routes. They authenticate
// and translate, and leave the work to package node.
package api

import (
	"log/slog"
	"time"

	"heddle/internal/agent/logs"
	"heddle/internal/agent/node"
	"heddle/internal/auth"
	"heddle/internal/auth/security"
)

// Server serves one node.
type Server struct {
	Node     *node.Node
	Keys     *Keys
	Archive  *logs.Archive // nil unless logs are aggregated
	Security *security.Provider
	Groups   *auth.Groups
	Started  time.Time
	Log      *slog.Logger
}
