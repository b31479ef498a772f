// Package shuffle is the mapreduce_shuffle service: it serves the output of
// finished map tasks to the reducers of the same job.
package shuffle

import (
	"crypto/hmac"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"heddle/internal/hadoop/token"
	"heddle/internal/hadoop/yarnid"
)

// Name is the service's name in yarn.nodemanager.aux-services and in launch contexts.
const Name = "mapreduce_shuffle"

// Both sides name the protocol in two headers.
const (
	protocolName    = "mapreduce"
	protocolVersion = "1.0.0"
)

// maxMaps bounds one request. A reducer asks for 20 at a time.
const maxMaps = 1000

// An attempt's id becomes part of a path, so nothing else may pass for one.
var attemptID = regexp.MustCompile(`^attempt_\w{1,200}$`)

// Opener opens a file by its path within an application's folders, with the
// rights of the application's user.
type Opener func(app yarnid.App, path string) (*os.File, error)

// Service is an http.Handler for a port of its own.
type Service struct {
	open Opener
	log  *slog.Logger
	keys sync.Map // from yarnid.App to token.Key
}

// New returns a service that knows no application.
func New(open Opener, log *slog.Logger) *Service { return &Service{open: open, log: log} }

// Metadata returns what tells a master the service's port.
func Metadata(port int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(port)) }

// AddApp learns an application's key from the service data of one of its containers.
func (s *Service) AddApp(app yarnid.App, serviceData []byte) error {
	t, err := token.Parse(serviceData)
	if err != nil {
		return fmt.Errorf("the data for %s is %w", Name, err)
	}
	if len(t.Password) == 0 {
		return fmt.Errorf("the data for %s holds no key", Name)
	}
	s.keys.Store(app, token.Key{Secret: t.Password})
	return nil
}

// RemoveApp stops serving an application's output.
func (s *Service) RemoveApp(app yarnid.App) { s.keys.Delete(app) }

// request is a reducer's request for its part of some maps' output.
type request struct {
	app    yarnid.App
	reduce int64
	maps   []string
}

func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("name", protocolName)
	w.Header().Set("version", protocolVersion)
	if r.Method != http.MethodGet {
		http.Error(w, "map output is fetched with GET", http.StatusMethodNotAllowed)
		return
	}
	wanted, err := parse(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	proof, ok := s.authenticate(wanted.app, r)
	if !ok {
		http.Error(w, "the request is not signed with the key of a job that runs here", http.StatusUnauthorized)
		return
	}
	w.Header().Set("ReplyHash", proof)
	if !strings.EqualFold(r.URL.Query().Get("keepAlive"), "true") {
		w.Header().Set("Connection", "close")
	}
	s.send(w, wanted)
}

func parse(r *http.Request) (request, error) {
	if r.Header.Get("name") != protocolName || r.Header.Get("version") != protocolVersion {
		return request{}, fmt.Errorf("this port speaks version %s of the %s shuffle", protocolVersion, protocolName)
	}
	query := r.URL.Query()
	app, err := yarnid.ParseApp(strings.Replace(query.Get("job"), "job_", "application_", 1))
	if err != nil {
		return request{}, fmt.Errorf("%.100q is not a job id", query.Get("job"))
	}
	reduce, err := strconv.ParseUint(query.Get("reduce"), 10, 31)
	if err != nil {
		return request{}, fmt.Errorf("%.100q is not the number of a reducer", query.Get("reduce"))
	}
	maps := strings.SplitN(strings.Join(query["map"], ","), ",", maxMaps+1)
	if len(maps) > maxMaps {
		return request{}, fmt.Errorf("a request may name at most %d maps", maxMaps)
	}
	for _, id := range maps {
		if !attemptID.MatchString(id) {
			return request{}, fmt.Errorf("%.100q is not the id of a map's attempt", id)
		}
	}
	return request{app, int64(reduce), maps}, nil
}

// authenticate checks the reducer's signature of its URL, and returns the
// service's signature of that signature.
func (s *Service) authenticate(app yarnid.App, r *http.Request) (proof string, ok bool) {
	key, known := s.keys.Load(app)
	local, tcp := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if !known || !tcp {
		return "", false
	}
	sign := func(text string) string {
		return base64.StdEncoding.EncodeToString(key.(token.Key).Password([]byte(text)))
	}
	given := r.Header.Get("UrlHash")
	return sign(given), hmac.Equal([]byte(given), []byte(sign(strconv.Itoa(local.Port)+r.RequestURI)))
}
