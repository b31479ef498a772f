package proxy

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

// sandbox lacks allow-same-origin, so a page's origin is not the manager's.
const sandbox = "sandbox allow-scripts allow-forms allow-popups allow-modals allow-downloads"

// returned are the response headers that reach the browser. Others, such as
// Set-Cookie, would apply to the manager.
var returned = []string{"Content-Type", "Content-Length", "Content-Disposition", "Content-Language", "Last-Modified"}

// storageStandIn replaces the web storage that a sandbox forbids. Without it
// Spark's pages stop at their first script.
const storageStandIn = `<script>for (const name of ["localStorage", "sessionStorage"]) {
const m = new Map();
Object.defineProperty(window, name, {value: {getItem: k => m.get(k) ?? null,
setItem: (k, v) => m.set(k, String(v)), removeItem: k => m.delete(k), clear: () => m.clear()}});
}</script>`

var headTag = regexp.MustCompile(`(?i)<head(\s[^>]*)?>`)

// Preflight lets a sandboxed page send the header that jQuery adds to its reads.
func Preflight(w http.ResponseWriter) {
	w.Header().Set("Access-Control-Allow-Origin", "null")
	w.Header().Set("Access-Control-Allow-Headers", "X-Requested-With")
}

// confine makes a master's answer safe to send under the manager's name.
func (v Visit) confine(own http.Header, answer *http.Response, target *url.URL) error {
	location, err := answer.Location()
	answer.Header, answer.Trailer = only(answer.Header, returned), nil
	if err == nil {
		if err := v.relocate(answer, location, target); err != nil {
			return err
		}
	}
	own.Set("Content-Security-Policy", sandbox)
	// A sandboxed page is foreign even to its own scripts and data.
	own.Set("Access-Control-Allow-Origin", "null")
	if strings.HasPrefix(answer.Header.Get("Content-Type"), "text/html") {
		addStorage(answer)
	}
	return nil
}

// relocate keeps a redirect within the master's pages inside the proxy.
func (v Visit) relocate(answer *http.Response, location, target *url.URL) error {
	prefix := Path(v.App.ID)
	switch {
	case strings.HasPrefix(location.Path, "/proxy/redirect/"):
		return errors.New("the ApplicationMaster does not know this manager as its proxy; " +
			"both must resolve yarn.resourcemanager.webapp.address to the same address")
	case strings.HasPrefix(location.Path, prefix):
		answer.Header.Set("Location", location.RequestURI())
	case location.Host == target.Host:
		rest := strings.TrimPrefix(location.RequestURI(), strings.TrimSuffix(target.EscapedPath(), "/"))
		answer.Header.Set("Location", prefix+strings.TrimPrefix(rest, "/"))
	default:
		return fmt.Errorf("it redirects to %s, which it did not register", location.Redacted())
	}
	return nil
}

func addStorage(answer *http.Response) {
	body := bufio.NewReader(answer.Body)
	start, _ := body.Peek(body.Size()) // A short page is no error, and a real one recurs.
	var page io.Reader = body
	if at := headTag.FindIndex(start); at != nil {
		head := append(bytes.Clone(start[:at[1]]), storageStandIn...)
		_, _ = body.Discard(at[1])
		page = io.MultiReader(bytes.NewReader(head), body)
		answer.Header.Del("Content-Length")
	}
	answer.Body = struct {
		io.Reader
		io.Closer
	}{page, answer.Body}
}
