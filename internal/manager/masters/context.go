package masters

import (
	"fmt"

	"google.golang.org/protobuf/proto"

	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnpb"
)

// EncodeContext returns the part of a submission that the manager stores
// unread and hands back for each launch. It refuses credentials that could not be used.
func EncodeContext(s *yarnpb.ApplicationSubmissionContextProto) ([]byte, error) {
	if _, err := token.ParseCredentials(s.GetAmContainerSpec().GetTokens()); err != nil {
		return nil, fmt.Errorf("the tokens in the master's launch context: %w", err)
	}
	return proto.Marshal(&yarnpb.ApplicationSubmissionContextProto{
		AmContainerSpec: s.GetAmContainerSpec(), CancelTokensWhenComplete: s.CancelTokensWhenComplete,
	})
}

// launchContext is what EncodeContext kept.
type launchContext struct {
	spec         *yarnpb.ContainerLaunchContextProto
	credentials  token.Credentials
	cancelTokens bool
}

func decodeContext(encoded []byte) (launchContext, error) {
	var s yarnpb.ApplicationSubmissionContextProto
	if err := proto.Unmarshal(encoded, &s); err != nil {
		return launchContext{}, fmt.Errorf("the stored launch context: %w", err)
	}
	if s.AmContainerSpec == nil {
		s.AmContainerSpec = new(yarnpb.ContainerLaunchContextProto)
	}
	credentials, err := token.ParseCredentials(s.AmContainerSpec.Tokens)
	return launchContext{s.AmContainerSpec, credentials, s.GetCancelTokensWhenComplete()}, err
}
