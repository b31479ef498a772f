package kerberos

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestACacheThatIsNoFileGetsTheLineToType(t *testing.T) {
	for _, name := range []string{"KCM:", "KEYRING:persistent:1000"} {
		t.Setenv("KRB5CCNAME", name)
		want := fmt.Sprintf("type: export KRB5CCNAME=FILE:/tmp/krb5cc_%d && kinit", os.Getuid())
		if _, err := loadTicketCache(); !strings.HasSuffix(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTheDefaultCacheIsFoundInAnIncludedFile(t *testing.T) {
	included, main := t.TempDir(), filepath.Join(t.TempDir(), "krb5.conf")
	for path, text := range map[string]string{
		main:              "includedir " + included + "/\r\n[libdefaults]\n default_ccache_name = KEYRING:persistent:%{uid}\n",
		included + "/kcm": "[libdefaults]\n# default_ccache_name = FILE:/old\n    default_ccache_name = KCM:\n",
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if got := defaultCacheName(main, 0); got != "KCM:" {
		t.Errorf("got %q", got)
	}
}
