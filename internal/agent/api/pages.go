package api

import (
	"bytes"
	"cmp"
	_ "embed"
	"html/template"
	"io"
	"net/http"
	"net/url"
	"strings"

	"heddle/internal/agent/node"
)

// pageBytes is the most of a log that one page shows.
const pageBytes = 1 << 20

//go:embed pages.html
var pagesText string

var pages = template.Must(template.New("").Funcs(template.FuncMap{
	"state":    containerState,
	"logsPath": logsPath,
	"escape":   url.PathEscape,
	"mib":      func(bytes int64) int64 { return bytes >> 20 },
}).Parse(pagesText))

// render passes on the name that the caller gave, so that links keep working without Kerberos.
func render(w http.ResponseWriter, r *http.Request, name string, data map[string]any) error {
	data["As"] = r.FormValue("user.name")
	var page bytes.Buffer
	if err := pages.ExecuteTemplate(&page, name, data); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'")
	w.Write(page.Bytes())
	return nil
}

func (d *Server) nodePage(w http.ResponseWriter, r *http.Request) error {
	var live []node.Status
	for _, status := range d.visibleContainers(r) {
		if status.End == nil {
			live = append(live, status)
		}
	}
	return render(w, r, "node", map[string]any{
		"Title": "Node " + d.Node.ID(), "Health": d.Node.Health.Report(), "Size": d.Node.Types().Map(d.Node.Size()),
		"Containers": live, "GPUs": d.Node.Pool.Devices(), "Holders": d.Node.Pool.Holders(),
	})
}

func (d *Server) logsPage(w http.ResponseWriter, r *http.Request) error {
	described, s, err := d.describeLogs(r)
	if err != nil {
		return err
	}
	return render(w, r, "files", map[string]any{"Title": "Logs of " + described.ID.String(), "Container": described, "Owner": s.Owner})
}

// logPage is where Spark's links to "stdout" and "stderr" lead.
func (d *Server) logPage(w http.ResponseWriter, r *http.Request) error {
	id, s, err := d.containerSubject(r)
	start, startErr := queryNumber(r, "start", -4096)
	if err := cmp.Or(err, startErr); err != nil {
		return err
	}
	file, err := d.openLog(r, id, s)
	if err != nil {
		return err
	}
	defer file.Close()
	if start, err = file.Skip(start); err != nil {
		return err
	}
	text, err := io.ReadAll(io.LimitReader(file, pageBytes))
	if err != nil {
		return err
	}
	end := start + int64(len(text))
	return render(w, r, "log", map[string]any{
		"Title": file.Name + " of " + id.String(), "ID": id, "Owner": s.Owner, "Name": file.Name,
		"Start": start, "End": end, "Size": max(file.Size, end), "Text": strings.ToValidUTF8(string(text), "\uFFFD"),
	})
}
