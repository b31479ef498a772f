package manager

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/resource"
)

// TestScenarios plays testdata/scenarios. Each block has commands, one to a line,
// and then what they gave; `go test -run Scenarios -rewrite` writes the latter.
//
// a1 is an application, a1.2 its second attempt, and c1.2.3 that attempt's third
// container, which is c1.2.3e1 after one restart. Sizes are MiB/vcores/GPUs.
func TestScenarios(t *testing.T) {
	datadriven.Walk(t, "testdata/scenarios", func(t *testing.T, path string) {
		s := &scenario{t: t, world: newWorld("root.queues=default", "root.default.capacity=100", "maximum-am-resource-percent=1"), responseIDs: map[string]int32{}}
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			first := []string{d.Cmd}
			for _, arg := range d.CmdArgs {
				first = append(first, strings.TrimSuffix(arg.Key+"="+strings.Join(arg.Vals, ","), "="))
			}
			s.out.Reset()
			for line := range strings.Lines(strings.Join(first, " ") + "\n" + d.Input) {
				s.run(strings.Fields(line))
			}
			return shorten(s.out.String())
		})
	})
}

type scenario struct {
	*world
	t           *testing.T
	out         strings.Builder
	storeErr    error
	storeHeld   bool
	responseIDs map[string]int32 // of masters and nodes
}

type commands map[string]func(*scenario, words)

// words are a command's arguments.
type words []string

func (w words) get(key, fallback string) string {
	for _, word := range w {
		if value, ok := strings.CutPrefix(word, key+"="); ok {
			return value
		}
	}
	return fallback
}

func (w words) has(flag string) bool { return slices.Contains(w, flag) }

func (w words) list(key string) []string {
	return strings.FieldsFunc(w.get(key, ""), func(r rune) bool { return r == ',' })
}

func (w words) optional(key string) *string {
	if value := w.get(key, "\x00"); value != "\x00" {
		return &value
	}
	return nil
}

func (w words) caller(fallback string) Caller {
	return Caller{User: w.get("user", fallback), Groups: w.list("groups")}
}

func (s *scenario) say(format string, args ...any) { fmt.Fprintf(&s.out, format+"\n", args...) }

func (s *scenario) reply(what string) Reply {
	return func(err error) {
		if err != nil {
			s.say("%s: refused: %v", what, err)
		} else {
			s.say("%s: ok", what)
		}
	}
}

func (s *scenario) run(line words) {
	var command func(*scenario, words)
	for _, set := range []commands{setupCommands, clientCommands, peerCommands, readCommands, operatorCommands} {
		if set[line[0]] != nil {
			command = set[line[0]]
		}
	}
	if command == nil {
		s.t.Fatalf("unknown command %q", line[0])
	}
	if command(s, line[1:]); s.Manager != nil {
		s.endStep()
	}
}

func (s *scenario) endStep() {
	if s.storeHeld {
		s.turn()
	} else {
		s.settle(s.storeErr)
	}
	for _, effects := range s.effects {
		for _, note := range effects.Notes {
			if note.Warning && !strings.Contains(note.Message, "doubtful key") { // those are package policy's to word
				s.say("warning: %s", strings.TrimSuffix(note.Message+" "+fmt.Sprint(note.Fields), " []"))
			}
		}
		for _, launch := range effects.Launches {
			s.say("launch %s on %s", launch.Container.ID, launch.Container.Node)
		}
	}
	s.effects = nil
	if err := s.audit(); err != nil {
		s.t.Fatal(err)
	}
}

var (
	longContainer = regexp.MustCompile(`container_(?:e0*(\d+)_)?1_0*(\d+)_0*(\d+)_0*(\d+)`)
	longAttempt   = regexp.MustCompile(`appattempt_1_0*(\d+)_0*(\d+)`)
	longApp       = regexp.MustCompile(`application_1_0*(\d+)`)
	noEpoch       = regexp.MustCompile(`(c\d+\.\d+\.\d+)e\b`)
	digits        = regexp.MustCompile(`-?\d+`)
)

func shorten(text string) string {
	text = noEpoch.ReplaceAllString(longContainer.ReplaceAllString(text, "c$2.$3.${4}e$1"), "$1")
	return longApp.ReplaceAllString(longAttempt.ReplaceAllString(text, "a$1.$2"), "a$1")
}

// numbers returns the numbers in a word, followed by zeros.
func numbers(word string) (n [resource.MaxTypes]int64) {
	for i, text := range digits.FindAllString(word, len(n)) {
		n[i], _ = strconv.ParseInt(text, 10, 64)
	}
	return n
}

func appNamed(word string) yarnid.App {
	return yarnid.App{ClusterTime: 1, Seq: int32(numbers(word)[0])}
}

func attemptNamed(word string) yarnid.Attempt {
	return appNamed(word).Attempt(int32(max(numbers(word)[1], 1)))
}

func containerNamed(word string) yarnid.Container {
	n := numbers(word)
	return attemptNamed(word).Container(n[3], n[2])
}

func sizeNamed(word string) resource.Vector {
	size := resource.Vector(numbers(word))
	size[resource.VCores] = max(size[resource.VCores], 1)
	return size
}

func (s *scenario) duration(word string) time.Duration {
	d, err := time.ParseDuration(word)
	if err != nil {
		s.t.Fatal(err)
	}
	return d
}
