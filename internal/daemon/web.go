package daemon

import (
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"time"
)

type webServer struct{ *http.Server }

// newWebServer sets no limit on a whole request, since logs are followed for hours.
func newWebServer(handler http.Handler, tlsConfig *tls.Config, log *slog.Logger) webServer {
	return webServer{&http.Server{
		Handler: handler, TLSConfig: tlsConfig,
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 128 << 10,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}}
}

func (s webServer) serve(l net.Listener) error {
	if s.TLSConfig != nil {
		return s.ServeTLS(l, "", "")
	}
	return s.Serve(l)
}
