package sim

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"heddle/internal/policy"
	"heddle/internal/resource"
	"heddle/internal/site"
)

// textReader reads the workload format of docs/simulating.md.
type textReader struct {
	*Workload
	app *appLines // the application being read
}

type appLines struct {
	App
	line, times int
	every       time.Duration
	users       []string
}

func (w *Workload) readText(text string) error {
	r, number := textReader{Workload: w}, 0
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)) {
		number++
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if len(words) == 0 {
			continue
		}
		verb := strings.ToLower(words[0])
		if verb == "app" {
			if err := r.endApp(); err != nil {
				return err
			}
		}
		if err := r.line(number, verb, words[1:]); err != nil {
			return atLine(number, err)
		}
	}
	return r.endApp()
}

func (r *textReader) line(number int, verb string, words []string) error {
	switch verb {
	case "nodes":
		groups, types, err := site.ParseNodes([]string{strings.Join(words, " ")}, r.Types)
		if err != nil {
			return errors.Unwrap(err) // without the name of the flag
		}
		r.Nodes, r.Types = append(r.Nodes, groups...), types
		return nil
	case "app":
		return r.beginApp(number, words)
	case "run", "then":
		if r.app == nil {
			return fmt.Errorf("%q needs an \"app\" line before it", verb)
		}
		tasks, err := r.tasks(words)
		if verb == "then" || len(r.app.Stages) == 0 {
			r.app.Stages = append(r.app.Stages, nil)
		}
		last := &r.app.Stages[len(r.app.Stages)-1]
		*last = append(*last, tasks)
		return err
	}
	return fmt.Errorf("a line starts with nodes, app, run or then, not %.40q", verb)
}

func (r *textReader) beginApp(number int, words []string) error {
	if len(words) == 0 || strings.Contains(words[0], "=") {
		return errors.New(`an application needs a name, as in "app nightly user=etl queue=etl"`)
	}
	a := &appLines{App: App{Name: words[0], Queue: policy.DefaultQueue, Master: defaultSize}, line: number, times: 1, users: []string{"user"}}
	r.app = a
	return eachField(words[1:], func(key, value string) (err error) {
		switch key {
		case "user":
			if a.users = strings.Split(value, ","); slices.Contains(a.users, "") {
				err = errors.New("list users with a comma and no space between them")
			}
		case "queue":
			a.Queue = value
		case "partition":
			a.Partition = value
		case "priority":
			a.Priority = new(int32)
			*a.Priority, err = parsePriority(value)
		case "master":
			a.Master, err = r.masterSize(value)
		case "at":
			a.At, err = parseTime(value)
		case "gang":
			a.Gang, err = parseCount(value)
		case "gang-timeout":
			a.GangTimeout, err = parseTime(value)
		case "lifetime":
			a.Lifetime, err = parseTime(value)
		case "every":
			a.every, err = parseTime(value)
		case "times":
			a.times, err = parseCount(value)
		default:
			err = errors.New("an app takes user, queue, partition, priority, master, gang, gang-timeout, lifetime, at, every and times")
		}
		return err
	})
}

func (r *textReader) masterSize(text string) (resource.Vector, error) {
	if strings.EqualFold(text, "none") {
		return resource.Vector{}, nil
	}
	memory, err := r.Types[resource.Memory].ParseAmount(text)
	return resource.Of(memory, 1), err
}

func (r *textReader) endApp() error {
	a := r.app
	if a == nil {
		return nil
	}
	if len(a.Stages) == 0 {
		return atLine(a.line, fmt.Errorf("app %s has no \"run\" line", a.Name))
	}
	if err := r.add(a.App, a.times, a.every, a.users...); err != nil {
		return atLine(a.line, err)
	}
	return nil
}

// tasks reads "200x memory=4Gi,vcores=1 for=5m..15m".
func (r *textReader) tasks(words []string) (t Tasks, err error) {
	t = Tasks{Count: 1, Size: defaultSize}
	words = strings.FieldsFunc(strings.Join(words, " "), func(c rune) bool { return c == ',' || unicode.IsSpace(c) })
	if len(words) > 0 && !strings.Contains(words[0], "=") {
		if t.Count, err = parseCount(strings.TrimRight(words[0], "xX")); err != nil {
			return t, err
		}
		words = words[1:]
	}
	err = eachField(words, func(key, value string) (err error) {
		switch key {
		case "for":
			t.Shortest, t.Longest, err = parseRange(value)
		case "after":
			t.After, err = parseTime(value)
		case "partition":
			t.Partition = value
		case "priority":
			t.Priority, err = parsePriority(value)
		default:
			i, err := r.Types.Lookup(key)
			if err == nil {
				t.Size[i], err = r.Types[i].ParseAmount(value)
			}
			return err
		}
		return err
	})
	if err == nil && t.Longest == 0 {
		err = errors.New("say how long the containers run, as in for=10m")
	}
	return t, err
}

func eachField(words []string, set func(key, value string) error) error {
	seen := map[string]bool{}
	for _, word := range words {
		key, value, ok := strings.Cut(word, "=")
		key = strings.ToLower(key)
		if !ok || value == "" {
			return fmt.Errorf("%.40q is not NAME=VALUE, with no space at the =", word)
		}
		if seen[key] {
			return fmt.Errorf("%s is given twice", key)
		}
		seen[key] = true
		if err := set(key, value); err != nil {
			return fmt.Errorf("%.40s: %w", word, err)
		}
	}
	return nil
}

func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > MaxContainers {
		return 0, fmt.Errorf("%.40q is not a count from 1 to %d", text, MaxContainers)
	}
	return n, nil
}

func parsePriority(text string) (int32, error) {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		return 0, errors.New("not a whole number")
	}
	return int32(n), nil
}

func parseTime(text string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.ToLower(text))
	if err != nil || d < 0 || d > MaxTime {
		return 0, errors.New("not a time such as 90s, 15m or 1h30m, of at most ten years")
	}
	return d, nil
}

func parseRange(text string) (low, high time.Duration, err error) {
	from, to, isRange := strings.Cut(text, "..")
	if low, err = parseTime(from); err != nil || !isRange {
		return low, low, err
	}
	if high, err = parseTime(to); err == nil && high < low {
		err = errors.New("the shorter time comes first")
	}
	return low, high, err
}
