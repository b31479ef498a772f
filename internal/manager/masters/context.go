package masters

import (
	"fmt"

	"google.golang.org/protobuf/proto"

	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnpb"
)

// maxTokens bounds the tokens of one submission, each of which may need renewing.
const maxTokens = 1000

// EncodeContext returns a submission as the manager stores it, unread, and hands it
// back for each launch. It is whole, so that Hadoop could take the application over.
// It refuses credentials that could not be used.
func EncodeContext(s *yarnpb.ApplicationSubmissionContextProto) ([]byte, error) {
	credentials, err := token.ParseCredentials(s.GetAmContainerSpec().GetTokens())
	if err != nil {
		return nil, fmt.Errorf("the tokens in the ApplicationMaster's launch context: %w", err)
	}
	if n := len(credentials.Tokens); n > maxTokens {
		return nil, fmt.Errorf("the ApplicationMaster's launch context has %d tokens, and the limit is %d", n, maxTokens)
	}
	return proto.Marshal(s)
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
