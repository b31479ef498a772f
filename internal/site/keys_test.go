package site

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"heddle/internal/auth/security"
	"heddle/internal/hadoop/conf"
	"heddle/internal/policy"
)

// Some keys are read only if another names them or turns them on. These are those others.
const (
	enablingSiteKeys = `
yarn.resourcemanager.ha.enabled=true
yarn.resourcemanager.ha.rm-ids=rm1,rm2
yarn.resourcemanager.hostname.rm1=127.0.0.1
yarn.resourcemanager.hostname.rm2=127.0.0.2
yarn.resourcemanager.ha.id=rm1
yarn.resource-types=x
yarn.nodemanager.resource-type.x=1
yarn.nodemanager.admin-env.x=1
heddle.partitions=x
yarn.nodemanager.aux-services=x
yarn.nodemanager.aux-services.manifest.enabled=true
hadoop.security.authorization=true
hadoop.proxyuser.x.users=x
dfs.nameservices=x
dfs.ha.namenodes.x=x`
	enablingPolicyKeys = `
root.queues=a,b,c
windows=x
windows.x.when=Sat
windows.x.root.a.capacity=2w
root.a.capacity=1w
root.a.accessible-node-labels.x.capacity=0
root.a.user-settings.x.weight=1
root.a.user-maximum.x=[memory=1]
root.a.group-maximum.x=[memory=1]
root.a.accessible-node-labels.x.user-maximum.x=[memory=1]
root.a.accessible-node-labels.x.group-maximum.x=[memory=1]
root.b.auto-create-child-queue.enabled=true
root.c.auto-queue-creation-v2.enabled=true
root.c.auto-queue-creation-v2.template.capacity=1w
root.c.a.auto-queue-creation-v2.queue-auto-removal.enable=true
user.x.max-parallel-apps=1
mapping-rule-format=json`
)

func configOfLines(prefix, lines string) *conf.Config {
	c := conf.New()
	for line := range strings.FieldsSeq(lines) {
		key, value, _ := strings.Cut(line, "=")
		c.Set(prefix+key, value)
	}
	return c
}

// keysRead returns the keys that the daemons ask for, without any manager's id.
func keysRead(t *testing.T) []string {
	asked := map[string]bool{}
	note := func(key string) { asked[strings.TrimSuffix(strings.TrimSuffix(key, ".rm1"), ".rm2")] = true }
	for _, scheme := range []string{"HTTP_ONLY", "HTTPS_ONLY"} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "yarn-site.xml"), configOfLines("", enablingSiteKeys+" yarn.http.policy="+scheme).XML(), 0o600); err != nil {
			t.Fatal(err)
		}
		s, err := Load(Options{ConfDir: dir})
		if err != nil {
			t.Fatal(err)
		}
		sec, err := security.New(security.Settings{}, security.Manager)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(sec.Close)
		s.Config.Asked = note
		_ = s.Unhonoured() // reads every part's settings
		_, _ = s.DFS(sec)
		s.Config.Asked = nil
		for _, lines := range []string{enablingPolicyKeys, "root.queues=a root.a.capacity=100"} {
			document := configOfLines(policy.Prefix, lines)
			document.Asked = note
			policy.Load(document, s.PolicySite())
		}
	}
	return slices.Sorted(maps.Keys(asked))
}

// keyPatterns returns the keys in the first column of a page's tables, each with what it matches.
func keyPatterns(page string) map[string]*regexp.Regexp {
	special := map[string]string{"QUEUE": `root(\.[a-c*])*`, "PROTOCOL": `.+\.protocol`, "KEY": `.+`, `\*`: `.*`}
	placeholder := regexp.MustCompile(`\b[A-Z]+\b|\\\*`)
	patterns := map[string]*regexp.Regexp{}
	for _, row := range regexp.MustCompile("(?m)^\\| `[^|]*").FindAllString(page, -1) {
		for _, key := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(row, -1) {
			patterns[key[1]] = regexp.MustCompile("^" + placeholder.ReplaceAllStringFunc(regexp.QuoteMeta(key[1]), func(name string) string {
				return cmp.Or(special[name], `[^.]+`)
			}) + "$")
		}
	}
	return patterns
}

func TestTheManualListsEveryKey(t *testing.T) {
	page, err := os.ReadFile("../../docs/keys.md")
	if err != nil {
		t.Fatal(err)
	}
	honoured, ineffective, _ := strings.Cut(string(page), "## Keys that have no effect")
	read, listed := keysRead(t), keyPatterns(honoured)
	patterns := slices.Collect(maps.Values(listed))
	for _, key := range read {
		if !slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool { return p.MatchString(key) }) {
			t.Errorf("docs/keys.md lacks a key that heddle reads. Add this row, with capitals for any part that users choose:\n"+
				"| `%s` | DEFAULT | No, or the option of yarn rmadmin that takes a change | MEANING |", key)
		}
	}
	for key, pattern := range listed {
		if !slices.ContainsFunc(read, pattern.MatchString) {
			t.Errorf("docs/keys.md lists %s, which nothing read. Remove its row or, if another key turns it on, add that one to enablingSiteKeys or enablingPolicyKeys", key)
		}
	}
	for key, pattern := range keyPatterns(ineffective) {
		if i := slices.IndexFunc(read, pattern.MatchString); i >= 0 {
			t.Errorf("docs/keys.md says that %s has no effect, but heddle reads %s. Remove or narrow that entry", key, read[i])
		}
	}
}
