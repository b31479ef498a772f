//go:build interop

package secure

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"heddle/internal/api/httpx"
	"heddle/internal/hadoop/ipc"
	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnpb"
)

// denial is how a refusal for want of rights reads. Any other failure would
// only show that the request was a bad one.
var denial = regexp.MustCompile(`AccessControlException|AuthorizationException|(?i)unauthorized|not authorized|non-application container|does not support`)

func (s *scene) knockRPC(t *testing.T, port string, method *ipc.Method, r row) {
	call := func(login ipc.Login) (proto.Message, error) {
		response := method.Response.New().Interface()
		return response, callAt(t, s.ports[port], method.Protocol, login, method.Name, s.request(method), response)
	}
	mallory := s.users["mallory"]
	strangers := map[string]ipc.Login{
		"no credentials":             {User: "yarn"},
		"a principal that is no one": s.users["stranger"].Login(),
		"a forged token":             mallory.TokenLogin(s.forged(port)),
	}
	if expired, exists := s.expired[port]; exists {
		strangers["an expired token"] = mallory.TokenLogin(expired)
	}
	impostor := mallory.Login()
	impostor.User, impostor.RealUser = "yarn", "mallory"
	strangers["mallory acting as yarn"] = impostor
	for who, login := range strangers {
		_, err := call(login)
		if !errors.Is(err, ipc.AccessControl) && !errors.Is(err, ipc.Authorization) && !errors.Is(err, ipc.InvalidToken) && !errors.Is(err, ipc.SASLFailure) {
			t.Errorf("with %s: %v", who, err)
		}
	}

	login := mallory.Login()
	if port == "node" {
		login = mallory.TokenLogin(s.mallory.node)
	}
	response, err := call(login)
	answer := fmt.Sprint(response)
	if refusal, refused := errors.AsType[*ipc.Error](err); refused {
		answer = fmt.Sprint(refusal.Class, refusal.Message)
	}
	if r.who == "user" && err != nil || r.who != "user" && !denial.MatchString(answer) {
		t.Errorf("mallory was answered: %s (%v)", answer, err)
	}
	encoded, _ := proto.Marshal(response)
	s.checkNoSecret(t, "the answer to mallory", string(encoded)+answer)
}

// request returns a valid request that is aimed at what alice has.
func (s *scene) request(method *ipc.Method) proto.Message {
	switch method.Name {
	case "submitApplication":
		return submission(s.unusedID, "default")
	case "startContainers":
		return s.startRequest()
	}
	request := method.Request.New()
	s.fill(request)
	return request.Interface()
}

// fill sets every field that names a target or is required.
func (s *scene) fill(m protoreflect.Message) {
	targets := map[protoreflect.Name]proto.Message{
		"ApplicationIdProto": yarnpb.NewAppID(s.container.Attempt.App), "ApplicationAttemptIdProto": yarnpb.NewAttemptID(s.container.Attempt),
		"ContainerIdProto": yarnpb.NewContainerID(s.container), "NodeIdProto": s.alice.container.NodeId, "PriorityProto": yarnpb.NewPriority(1),
		"TokenProto":                    s.delegation.Proto(),
		"HAStateChangeRequestInfoProto": &yarnpb.HAStateChangeRequestInfoProto{ReqSource: yarnpb.HARequestSource_REQUEST_BY_USER_FORCED.Enum()},
		"ApplicationUpdateTimeoutMapProto": &yarnpb.ApplicationUpdateTimeoutMapProto{
			ApplicationTimeoutType: yarnpb.ApplicationTimeoutTypeProto_APP_TIMEOUT_LIFETIME.Enum(), ExpireTime: new(farFuture),
		},
	}
	for i := range m.Descriptor().Fields().Len() {
		switch field := m.Descriptor().Fields().Get(i); {
		case field.Message() != nil && targets[field.Message().Name()] != nil:
			target := targets[field.Message().Name()]
			if field.IsList() && field.Message().Name() == "TokenProto" {
				target = s.alice.container.ContainerToken
			}
			if value := protoreflect.ValueOfMessage(target.ProtoReflect()); field.IsList() {
				m.Mutable(field).List().Append(value)
			} else {
				m.Set(field, value)
			}
		case field.Cardinality() == protoreflect.Required && field.Kind() == protoreflect.StringKind:
			m.Set(field, protoreflect.ValueOfString("open"))
		case field.Cardinality() == protoreflect.Required:
			m.Set(field, m.NewField(field))
		}
	}
}

const farFuture = "2100-01-01T00:00:00.000+0000"

func (s *scene) knockHTTP(t *testing.T, port string, route httpx.Route, r row) {
	fill := strings.NewReplacer(
		"{app}", s.container.Attempt.App.String(), "{attempt}", s.container.Attempt.String(), "{container}", s.container.String(),
		"{node}", s.alice.container.NodeId.Node(), "{queue}", "root.default", "{owner}", "alice", "{file}", "stdout", "{file...}", "stdout",
		"{command}", "FORCEFUL_SHUTDOWN", "{type}", "LIFETIME", "{unused}", s.unusedID.String(), "{future}", farFuture, "{$}", "",
	).Replace
	target := regexp.MustCompile(`\{[^}]*\}`).ReplaceAllString(fill(route.Path+r.query), "x")
	send := func(transport http.RoundTripper, header http.Header) (int, string) {
		return s.fetch(t, transport, route.Method, port, target, fill(r.body), header)
	}
	plain := s.users["mallory"].PlainTransport()
	if r.who == "probe" {
		if status, body := send(plain, nil); status != http.StatusOK {
			t.Errorf("the probe answered %d %s", status, body)
		}
		return
	}
	showing := func(t token.Token) http.Header { return http.Header{"X-Hadoop-Delegation-Token": {t.Encode()}} }
	for who, header := range map[string]http.Header{
		"no credentials":   nil,
		"a forged ticket":  {"Authorization": {"Negotiate YWxpY2U="}},
		"a forged cookie":  {"Cookie": {`hadoop.auth="u=yarn&p=yarn&t=kerberos&e=9999999999999&s=00"`}},
		"a forged token":   showing(s.forged(port)),
		"an expired token": showing(s.expired[port]),
	} {
		if status, body := send(plain, header); status != http.StatusUnauthorized {
			t.Errorf("with %s: %d %.200s", who, status, body)
		}
	}
	if status, body := send(s.users["stranger"].Transport(), nil); status != http.StatusUnauthorized {
		t.Errorf("with a principal that is no one: %d %.200s", status, body)
	}

	var header http.Header
	if strings.Contains(route.Path, "delegation-token") {
		header = http.Header{"Hadoop-Yarn-Rm-Delegation-Token": {s.delegation.Encode()}}
	}
	status, body := send(s.users["mallory"].Transport(), header)
	if status == http.StatusUnauthorized || (status == http.StatusForbidden) == (r.who == "user") {
		t.Errorf("mallory was answered: %d %.300s", status, body)
	}
	s.checkNoSecret(t, "the answer to mallory", body)
}

func (s *scene) fetch(t *testing.T, transport http.RoundTripper, method, port, target, body string, header http.Header) (int, string) {
	request, err := http.NewRequestWithContext(t.Context(), method, s.url(s.ports[port], target), strings.NewReader(body))
	must(t, err)
	if header != nil {
		request.Header = header
	}
	contentType := "application/x-www-form-urlencoded"
	if strings.HasPrefix(body, "<") {
		contentType = "application/xml"
	} else if json.Valid([]byte(body)) {
		contentType = "application/json"
	}
	request.Header.Set("Content-Type", contentType)
	response, err := transport.RoundTrip(request)
	must(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, string(answer)
}
