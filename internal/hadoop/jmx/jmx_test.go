package jmx

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestSelection(t *testing.T) {
	attributes := func() map[string]any { return map[string]any{"A": 1, "B": 2} }
	beans := []Bean{
		{"Hadoop:service=RM,name=ClusterMetrics", attributes},
		{"Hadoop:service=RM,name=QueueMetrics,q0=root", attributes},
		{"Hadoop:service=RM,name=QueueMetrics,q0=root,q1=a", attributes},
	}
	for _, c := range []struct {
		query         string
		status, count int
		want          string
	}{
		{"", 200, 3, `"modelerType":"QueueMetrics,q0=root,q1=a"`},
		{"qry=Hadoop:*", 200, 3, ""},
		{"qry=java.lang:*", 200, 0, `{"beans":[]}`},
		{"qry=Hadoop:name=QueueMetrics,*", 200, 2, ""},
		{"qry=Hadoop:q0=root,name=Queue*,service=RM", 200, 1, `q0=root"`},
		{"get=Hadoop:service=RM,name=ClusterMetrics::B", 200, 1, `[{"B":2,"modelerType"`},
		{"get=Hadoop:service=RM,name=ClusterMetrics::C", 404, 1, "No attribute with name C"},
		{"get=Hadoop:*", 400, 0, "NAME::ATTRIBUTE"},
		{"qry=nonsense", 400, 0, "not an object name"},
	} {
		w := httptest.NewRecorder()
		Respond(w, httptest.NewRequest(http.MethodGet, "/jmx?"+c.query, nil), beans)
		body := w.Body.String()
		if w.Code != c.status || strings.Count(body, "modelerType") != c.count || !strings.Contains(body, c.want) {
			t.Errorf("%q: got %d %s", c.query, w.Code, body)
		}
	}
}
