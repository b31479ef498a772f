package policy

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"heddle/internal/hadoop/conf"
)

func TestReadFileGivesADocumentThatStandsAlone(t *testing.T) {
	t.Setenv("SHARE", "30")
	dir := t.TempDir()
	written, _ := document(`root.queues = a,b
root.a.capacity = ${env.SHARE}
root.b.capacity = ${rest}
mapping-rule-format = json
mapping-rule-json-file = rules.json`)
	for name, content := range map[string][]byte{
		"policy.xml": written.XML(),
		"rules.json": []byte("\ufeff" + `{"rules": [{"type": "user", "matches": "*", "policy": "custom", "customPlacement": "b"}]}`),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	p, problems := LoadFile(filepath.Join(dir, "policy.xml"), Site{Config: conf.FromMap(map[string]string{"rest": "70"})})
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	exported, _ := conf.Parse("export", p.Export())
	if p, problems = Load(exported, Site{}); len(problems) > 0 {
		t.Fatal(problems)
	}
	if placement, err := p.Place(Submission{}); placement.Queue != "root.b" || p.Queue("root.a").In("").Capacity.Value.Text != "30" {
		t.Errorf("placed in %+v, %v, under\n%s", placement, err, p.Export())
	}
}

func TestAnEditReachesNeitherFilesNorTheSite(t *testing.T) {
	written, site := document("root.queues = a\nroot.a.capacity = 100\nyarn.acl.enable = true\nyarn.secret = hunter2")
	p, _ := Load(written, Site{Config: site})
	edit := func(argument string) (*Policy, Problems) {
		set, _ := ParseGlobalChanges(argument)
		return p.Edit(Change{Global: set})
	}
	if next, problems := edit(keyRuleFormat + "=json," + keyRuleJSONFile + "=rules.json"); next != nil || !strings.Contains(problems.Error(), "send the rules") {
		t.Errorf("an edit named a file: %v", problems)
	}
	if next, problems := edit(Prefix + "root.a.capacity=${yarn.secret}"); next != nil || strings.Contains(problems.Error(), "hunter2") {
		t.Errorf("an edit read the site: %v", problems)
	}
	if next, problems := edit(keyACLsEnabled + "=false"); !next.ACLsEnabled || len(problems) != 1 {
		t.Errorf("an edit turned ACLs off: %v", problems)
	}
}

func TestLimitsOfTheTree(t *testing.T) {
	deep, path := conf.New(), RootPath
	for range MaxDepth {
		deep.Set(queuesKey(path), "q")
		path += ".q"
	}
	names := make([]string, MaxQueues+1)
	for i := range names {
		names[i] = fmt.Sprint("q", i)
	}
	for want, written := range map[string]*conf.Config{
		"limit of 32 levels":     deep,
		"limit of 100000 queues": conf.FromMap(map[string]string{queuesKey(RootPath): strings.Join(names, ",")}),
		"limit of 255 bytes":     conf.FromMap(map[string]string{queuesKey(RootPath): strings.Repeat("q", 256)}),
	} {
		if p, problems := Load(written, Site{}); p != nil || !strings.Contains(problems.Error(), want) {
			t.Errorf("want %q; got %.300v", want, problems)
		}
	}
}

func TestAKeyWithoutItsPrefixIsNamed(t *testing.T) {
	written, _ := document("root.queues = a\nroot.a.capacity = 100")
	written.Set("root.a.maximum-capacity", "10")
	written.Set("team.share", "10") // a variable
	_, problems := Load(written, Site{})
	if len(problems) != 1 || !strings.HasSuffix(problems[0].Message, "did you mean "+Prefix+"root.a.maximum-capacity?") {
		t.Errorf("got %v", problems)
	}
}

func TestManyQueuesInManyPartitionsAreRefused(t *testing.T) {
	written, names := conf.New(), make([]string, 1000)
	for i := range names {
		names[i] = fmt.Sprint("q", i)
		written.Set(fmt.Sprintf("%sroot.q%d.%s.p%[2]d.capacity", Prefix, i, keyLabels), "1w")
	}
	written.Set(Prefix+"root.queues", strings.Join(names, ","))
	if _, problems := Load(written, Site{}); !strings.Contains(problems.Error(), "1001 queues in 1001 partitions are past the limit") {
		t.Errorf("got %.300v", problems)
	}
}
