package conf

import (
	"strings"
	"testing"
)

func TestSlipsThatLoseASettingAreNamed(t *testing.T) {
	for body, want := range map[string]string{
		"<property><name>k</name><vaule>1</vaule></property>":                               "f:2: warning: k: has no effect, since it has <vaule> but no <value>",
		"<Property><name>k</name><value>1</value></Property>":                               "f:2: warning: k: has no effect, since its <name> is not inside",
		"<name> k </name><value>1</value>":                                                  "f:2: warning: k: has no effect, since its <name> is not inside",
		"<property><name>k</name><value>1</value><name>j</name><value>2</value></property>": "f:2: warning: k: has no effect, since another <name> follows",
		"<property><name>k</name><value/><description>unset</description></property>":       "",
	} {
		c, problems := Parse("f", []byte("<configuration>\n"+body+"</configuration>"))
		_, set := c.Lookup("k")
		if got := problems.Error(); set || !strings.HasPrefix(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: set is %t, with %q; want %q", body, set, got, want)
		}
	}
}
