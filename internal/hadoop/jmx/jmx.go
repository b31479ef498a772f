// Package jmx imitates the /jmx page of Hadoop's daemons, which exporters scrape.
package jmx

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strings"
)

// A Bean is a named set of attributes.
type Bean struct {
	// Name is a JMX object name: "Hadoop:service=ResourceManager,name=ClusterMetrics".
	Name string
	// Attributes is called only if the request selects the bean.
	Attributes func() map[string]any
}

// Respond writes the beans that the request's qry or get parameter selects.
func Respond(w http.ResponseWriter, r *http.Request, beans []Bean) {
	query, attribute, status := r.URL.Query().Get("qry"), "", http.StatusOK
	if get := r.URL.Query().Get("get"); get != "" {
		if query, attribute, _ = strings.Cut(get, "::"); attribute == "" {
			refuse(w, "get takes NAME::ATTRIBUTE")
			return
		}
	}
	if query == "" {
		query = "*:*"
	}
	pattern, ok := parseName(query)
	if !ok {
		refuse(w, fmt.Sprintf("%q is not an object name, such as Hadoop:name=QueueMetrics,*", query))
		return
	}
	selected := []map[string]any{}
	for _, bean := range beans {
		if name, _ := parseName(bean.Name); pattern.matches(name) {
			fields, found := bean.fields(attribute)
			if !found {
				status = http.StatusNotFound
			}
			selected = append(selected, fields)
		}
	}
	write(w, status, map[string]any{"beans": selected})
}

// fields returns every attribute, or only the one named.
func (b Bean) fields(attribute string) (fields map[string]any, found bool) {
	fields, found = b.Attributes(), true
	if attribute != "" {
		var value any
		if value, found = fields[attribute]; found {
			fields = map[string]any{attribute: value}
		} else {
			fields = map[string]any{"result": "ERROR", "message": "No attribute with name " + attribute + " was found."}
		}
	}
	fields["name"] = b.Name
	_, fields["modelerType"], _ = strings.Cut(b.Name, "name=")
	return fields, found
}

func refuse(w http.ResponseWriter, message string) {
	write(w, http.StatusBadRequest, map[string]any{"result": "ERROR", "message": message})
}

func write(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // It fails only if the caller has gone.
}

// An objectName is "domain:key=value,...". In a pattern the domain and the
// values may hold * and ?, and a lone * admits further keys.
type objectName struct {
	domain string
	keys   map[string]string
	open   bool
}

func parseName(text string) (objectName, bool) {
	domain, list, ok := strings.Cut(text, ":")
	name := objectName{domain: domain, keys: map[string]string{}}
	for part := range strings.SplitSeq(list, ",") {
		if key, value, isPair := strings.Cut(part, "="); isPair {
			name.keys[key] = value
		} else {
			name.open, ok = true, ok && part == "*"
		}
	}
	return name, ok
}

func (p objectName) matches(name objectName) bool {
	if !glob(p.domain, name.domain) || !p.open && len(p.keys) != len(name.keys) {
		return false
	}
	for key, pattern := range p.keys {
		if value, ok := name.keys[key]; !ok || !glob(pattern, value) {
			return false
		}
	}
	return true
}

func glob(pattern, text string) bool {
	matched, _ := path.Match(pattern, text) // A bad pattern matches nothing.
	return matched
}
