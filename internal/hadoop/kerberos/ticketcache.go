package kerberos

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/jcmturner/gokrb5/v8/credentials"
)

// loadTicketCache reads the file that kinit wrote.
func loadTicketCache() (_ *credentials.CCache, err error) {
	uid := strconv.Itoa(os.Getuid())
	usual := "/tmp/krb5cc_" + uid
	configured := strings.NewReplacer("%{uid}", uid, "%{euid}", uid, "%{USERID}", uid, "%{TEMP}", os.TempDir()).Replace(defaultCacheName(configPath(), 0))
	path := strings.TrimPrefix(cmp.Or(os.Getenv("KRB5CCNAME"), configured, usual), "FILE:")
	if kind, _, typed := strings.Cut(path, ":"); typed && !strings.Contains(kind, "/") {
		// Java reads only files too, so users of Hadoop often have one as well.
		if _, err := os.Stat(usual); err != nil || os.Getenv("KRB5CCNAME") != "" {
			return nil, fmt.Errorf("the Kerberos ticket cache is of type %s, and heddle reads only files; type: export KRB5CCNAME=FILE:%s && kinit", kind, usual)
		}
		path = usual
	}
	defer contain("the Kerberos ticket cache "+path, &err)
	cache, err := credentials.LoadCCache(path)
	if err != nil {
		return nil, fmt.Errorf("there is no Kerberos ticket; run kinit (%w)", err)
	}
	return cache, nil
}

// defaultCacheName returns the first default_ccache_name of a krb5.conf and its
// includes, which the library does not read. Red Hat sets KCM in one of those.
func defaultCacheName(path string, depth int) string {
	text, err := os.ReadFile(path)
	if err != nil || depth > 4 {
		return ""
	}
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "default_ccache_name" {
			return strings.TrimSpace(value)
		}
		directive, target, _ := strings.Cut(strings.TrimSpace(line), " ")
		pattern := map[string]string{"include": target, "includedir": target + "/*"}[directive]
		included, _ := filepath.Glob(strings.TrimSpace(pattern))
		for _, file := range included {
			if name := defaultCacheName(file, depth+1); name != "" {
				return name
			}
		}
	}
	return ""
}
