package proxy

import (
	_ "embed"
	"errors"
	"fmt"
	"html"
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

// maxPage is how much of a page has its addresses rewritten.
const maxPage = 16 << 20

//go:embed page.js
var pageScript string

var (
	pageStarts = []*regexp.Regexp{regexp.MustCompile(`(?i)<head(\s[^>]*)?>`), regexp.MustCompile(`(?i)<!doctype[^>]*>`), regexp.MustCompile(`^`)}
	baseTag    = regexp.MustCompile(`(?i)<base\s[^>]*href=["']?([^"'\s>]*)`)
)

// AllowSandbox lets a sandboxed page, which is foreign even to its own scripts and
// data, read an answer. It is for requests that hold a pass: any site can make such a page.
func AllowSandbox(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Access-Control-Allow-Origin", "null")
	w.Header().Set("Access-Control-Allow-Credentials", "true") // Flink's pages ask for it
	if r.Method == http.MethodOptions {
		w.Header().Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
		w.Header().Set("Access-Control-Max-Age", "3600")
	}
}

// confine makes a master's answer safe to send under the manager's name.
func (v Visit) confine(own http.Header, r *http.Request, answer *http.Response, target *url.URL) error {
	location, err := answer.Location()
	answer.Header, answer.Trailer = only(answer.Header, returned), nil
	if err == nil {
		if err := v.relocate(answer, location, target); err != nil {
			return err
		}
		if v.ByPass {
			answer.Header.Set("Location", v.withPass(answer.Header.Get("Location")))
		}
	}
	own.Set("Content-Security-Policy", sandbox)
	if !v.ByPass && IsNavigation(r) && strings.HasPrefix(answer.Header.Get("Content-Type"), "text/html") {
		return v.adapt(answer, r.URL)
	}
	return nil
}

func (v Visit) withPass(text string) string {
	own := strings.TrimSuffix(Path(v.App.ID), "/")
	return strings.ReplaceAll(text, own, own+"~"+v.Pass)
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

// adapt makes a page load all that it needs with the visitor's pass.
func (v Visit) adapt(answer *http.Response, address *url.URL) error {
	start, err := io.ReadAll(io.LimitReader(answer.Body, maxPage))
	if err != nil {
		return err
	}
	page, base := string(start), &url.URL{Path: address.Path, RawPath: address.RawPath, RawQuery: address.RawQuery}
	if own := baseTag.FindStringSubmatch(page); own != nil {
		if resolved, err := base.Parse(html.UnescapeString(own[1])); err == nil {
			base = resolved
		}
	}
	for _, pattern := range pageStarts {
		if at := pattern.FindStringIndex(page); at != nil {
			page = fmt.Sprintf(`%s<base href="%s"><script>%s</script>%s`, page[:at[1]], html.EscapeString(base.String()), strings.ReplaceAll(pageScript, "~PASS", "~"+v.Pass), page[at[1]:])
			break
		}
	}
	answer.Header.Del("Content-Length")
	answer.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(strings.NewReader(v.withPass(page)), answer.Body), answer.Body}
	return nil
}
