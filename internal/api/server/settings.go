package server

import (
	"net/http"
	"regexp"

	"heddle/internal/api/httpx"
	"heddle/internal/api/service"
	"heddle/internal/hadoop/conf"
	"heddle/internal/hadoop/jaxb"
)

var (
	// Site files also hold the keys of other programs, among them those of cloud
	// storage. Only the families that heddle reads are shown.
	shownKey    = regexp.MustCompile(`^(yarn|heddle|ipc|net|hadoop\.(security|rpc|http|proxyuser))\.|^fs\.defaultFS$`)
	secretKey   = regexp.MustCompile(`(?i)secret|pass|credential|[._-]key$|token$|[.-]auth$|[.-](env|opts)\b`)
	secretValue = regexp.MustCompile(`(?i)://[^/]*@|(secret|password|token)=`)
)

// settings serves Hadoop's /conf. Values appear as written, so that none brings
// in a secret through ${...}.
func (s *Server) settings(c *service.Call) error {
	var properties []jaxb.Object
	name := c.Query("name")
	for p := range s.config.Settings.All() {
		if name == "" || name == p.Key {
			properties = append(properties, jaxb.Object{"name": p.Key, "key": p.Key, "value": shown(p)})
		}
	}
	if name != "" && properties == nil {
		return httpx.Refuse(http.StatusNotFound, "property %s is not set", name)
	}
	return writeSettings(c, properties, name != "")
}

func shown(p conf.Property) string {
	if !shownKey.MatchString(p.Key) || secretKey.MatchString(p.Key) || secretValue.MatchString(p.Value) {
		return "******"
	}
	return p.Value
}

// writeSettings writes XML unless JSON is asked for. A property's name is "name"
// in the one and "key" in the other.
func writeSettings(c *service.Call, properties []jaxb.Object, single bool) error {
	document := jaxb.Document{Root: "configuration", Dialect: jaxb.Bare, Body: jaxb.Object{"property": properties}}
	media, unused, write := "application/xml", "key", jaxb.Document.WriteXML
	switch asJSON := c.R.Header.Get("Accept") == "application/json"; {
	case asJSON && single:
		document.Body = jaxb.Object{"property": properties[0]}
		media, unused, write = "application/json", "name", jaxb.Document.WriteJSON
	case asJSON:
		document.Body = jaxb.Object{"properties": properties}
		media, unused, write = "application/json", "name", jaxb.Document.WriteJSON
	case single:
		document.Root, document.Body = "property", properties[0]
	}
	for _, p := range properties {
		delete(p, unused)
	}
	c.W.Header().Set("Content-Type", media)
	_ = write(document, c.W) // It fails only if the caller has gone.
	return nil
}
