package client

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"heddle/internal/manager/view"
)

func TestAnAgentThatIsDownIsNotTakenForHadoops(t *testing.T) {
	c := serve(t, hangUp)
	gone := httptest.NewServer(nil)
	gone.Close()
	_, err := c.listLogs(t.Context(), gone.Listener.Addr().String(), view.App{}, false)
	if !strings.Contains(fmt.Sprint(err), "is down; its logs can be read once it is back") {
		t.Errorf("got %v", err)
	}
}
