package jaxb

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"

	"github.com/munnerz/goautoneg"
)

// Respond writes the document as JSON, or as XML if the request prefers that.
// A write error means that the caller has gone, so none is returned.
func (d Document) Respond(w http.ResponseWriter, r *http.Request, status int) {
	media := Negotiate(r)
	SetMedia(w, media)
	w.WriteHeader(status)
	_ = d.Write(w, media)
}

const asJSON, asXML = "application/json", "application/xml"

// Negotiate returns the media type in which to answer a request.
func Negotiate(r *http.Request) string {
	return cmp.Or(goautoneg.Negotiate(r.Header.Get("Accept"), []string{asJSON, asXML}), asJSON)
}

// SetMedia sets the headers of an answer in a negotiated media type.
func SetMedia(w http.ResponseWriter, media string) {
	w.Header().Set("Content-Type", media+"; charset=utf-8")
	w.Header().Add("Vary", "Accept")
}

// Write writes the document in a negotiated media type.
func (d Document) Write(w io.Writer, media string) error {
	if media == asXML {
		return d.WriteXML(w)
	}
	return d.WriteJSON(w)
}

// ReadRequest reads a request's body in the form that its Content-Type names.
func ReadRequest(r *http.Request, root string) (*Element, error) {
	form, read := "JSON", ReadJSON
	if strings.Contains(strings.ToLower(r.Header.Get("Content-Type")), "xml") {
		form, read = "XML", ReadXML
	}
	body, err := read(r.Body, root)
	if err != nil {
		return nil, fmt.Errorf("reading the body as %s: %w", form, err)
	}
	return body, nil
}

// exceptions holds the class that Hadoop reports with each status.
var exceptions = map[int]string{
	http.StatusBadRequest:   "org.apache.hadoop.yarn.webapp.BadRequestException",
	http.StatusUnauthorized: "org.apache.hadoop.security.authorize.AuthorizationException",
	http.StatusForbidden:    "org.apache.hadoop.yarn.webapp.ForbiddenException",
	http.StatusNotFound:     "org.apache.hadoop.yarn.webapp.NotFoundException",
}

// RespondError writes an error as Hadoop's RemoteException.
func RespondError(w http.ResponseWriter, r *http.Request, status int, message string) {
	class, ok := exceptions[status]
	if !ok {
		class = "org.apache.hadoop.yarn.exceptions.YarnException"
	}
	Document{Root: "RemoteException", Body: Object{
		"exception":     strings.TrimPrefix(path.Ext(class), "."),
		"message":       message,
		"javaClassName": class,
	}}.Respond(w, r, status)
}
