package agent

import (
	"context"

	"heddle/internal/agent/node"
	"heddle/internal/agent/shuffle"
	"heddle/internal/hadoop/yarnid"
)

// builtinShuffle is MapReduce's shuffle as an auxiliary service.
type builtinShuffle struct {
	*shuffle.Service
	port int
}

func (s builtinShuffle) Metadata() []byte { return shuffle.Metadata(s.port) }

// Health has nothing to say: the agent watches the shuffle's server as it does its others.
func (builtinShuffle) Health() error { return nil }

func (s builtinShuffle) StartApp(_ context.Context, app yarnid.App, _ string, data []byte) error {
	return s.AddApp(app, data)
}

func (s builtinShuffle) StopApp(_ context.Context, app yarnid.App) { s.RemoveApp(app) }
func (builtinShuffle) StartContainer(context.Context, node.Grant)  {}
func (builtinShuffle) StopContainer(context.Context, node.Grant)   {}
