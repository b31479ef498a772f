package web

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"heddle/internal/api/httpx"
	"heddle/internal/api/service"
	"heddle/internal/hadoop/conf"
	"heddle/internal/manager"
	"heddle/internal/manager/loop"
	"heddle/internal/manager/view"
)

// editorFile is what problems call the text.
const editorFile = "web UI"

// maxVisitorsForm bounds the form of one who may not change the whole policy. It is
// enough for any queue's form; a refused text comes back, at several times its size.
const maxVisitorsForm = 1 << 20

// An editor is the form in which a change is written, planned and applied.
type editor struct {
	// Version is the one in force, and From the one that the change was begun from.
	Version, From int64
	// The change is the Text of a whole policy, unless Rollback or Queue is set.
	Text     string
	Rollback int64
	Queue    *queueForm
	Comment  string
	// Posted is false until the form has been sent once.
	Posted bool

	// References are the values that were written with ${...}.
	References []conf.Property
	// Since are the versions after From.
	Since     []view.Version
	Conflicts view.Conflicts
	Plan      *view.Plan
	// Planned identifies the plan. Apply sends it back.
	Planned string
	// NotApplied says why Apply led to another plan.
	NotApplied string

	choices map[string]loop.Choice
	problem error
}

// editPage keeps the version in its address. A browser that goes back to it puts
// the typed text into a fresh form, which must not pass that off as a later version's.
func editPage(c *service.Call) error {
	_, live, err := c.Policy()
	if err = cmp.Or(err, c.Loop.CheckEdit(c.Caller, "")); err != nil {
		return err
	}
	if c.Query("from") == "" {
		return seeOther(c, with(c, "from", strconv.FormatInt(live, 10)))
	}
	e := &editor{}
	if e.From, err = strconv.ParseInt(c.Query("from"), 10, 64); err != nil {
		return httpx.Refuse(http.StatusBadRequest, "from must be the number of a version, not %q", c.Query("from"))
	}
	document, err := c.Loop.PolicyAt(e.From)
	if err != nil {
		return err
	}
	e.Text = string(document.XML())
	return e.render(c)
}

// submitEdit plans or applies. A refusal comes back in the form, so no typing is lost.
func submitEdit(c *service.Call) error {
	e, err := readEditor(c)
	if err != nil {
		return err
	}
	shown, applying := c.R.PostForm.Get("apply"), c.R.PostForm.Has("apply")
	change, err := e.merge(c)
	// A script may apply without a plan.
	if err == nil && applying && (shown == "" || shown == e.Planned) {
		if _, err = c.Loop.ApplyPolicy(c.Caller, change); err == nil {
			return seeOther(c, e.whenDone())
		}
		if errors.Is(err, manager.ErrConflict) {
			change, err = e.merge(c)
		}
	}
	if err == nil {
		e.Plan, err = c.Loop.PlanPolicy(c.Caller, change)
	}
	if errors.Is(err, manager.ErrConflict) && len(e.Conflicts) == 0 { // another version came between the two steps
		if change, err = e.merge(c); err == nil {
			e.Plan, err = c.Loop.PlanPolicy(c.Caller, change)
		}
	}
	switch e.problem = err; {
	case !applying || shown == "":
	case e.Plan != nil && len(e.Plan.Changes) == 0: // as after a second click
		return seeOther(c, e.whenDone())
	case e.Planned != "" && !strings.HasPrefix(shown, fmt.Sprint(change.Base, "-")):
		e.NotApplied = "the policy has changed since that plan"
	case shown != e.Planned:
		e.NotApplied = "you have changed the form since that plan"
	}
	return e.render(c)
}

func readEditor(c *service.Call) (*editor, error) {
	refusal := c.Loop.CheckEdit(c.Caller, "")
	if refusal != nil {
		c.R.Body = http.MaxBytesReader(c.W, c.R.Body, maxVisitorsForm)
	}
	if err := c.R.ParseForm(); err != nil {
		return nil, cmp.Or(refusal, httpx.BadRequest(err))
	}
	form := c.R.PostForm
	e := &editor{Text: form.Get("text"), Comment: form.Get("comment"), Posted: true, choices: map[string]loop.Choice{}}
	e.From, _ = strconv.ParseInt(form.Get("base"), 10, 64)
	e.Rollback, _ = strconv.ParseInt(form.Get("rollback"), 10, 64)
	if e.From <= 0 {
		return nil, httpx.Refuse(http.StatusBadRequest, "the form does not say which version it changes")
	}
	for name := range form {
		if key, ok := strings.CutPrefix(name, "choice:"); ok {
			side, version, _ := strings.Cut(form.Get(name), ":")
			number, _ := strconv.ParseInt(version, 10, 64) // Nonsense settles nothing.
			e.choices[key] = loop.Choice{Version: number, Yours: side == "yours"}
		}
	}
	if form.Has("queue") {
		var err error
		if e.Queue, err = newQueueForm(c, form.Get("queue")); err != nil {
			return nil, err
		}
		e.Queue.fill(form)
	}
	return e, nil
}

// merge returns the form's change, as one of the version in force.
func (e *editor) merge(c *service.Call) (change loop.PolicyChange, err error) {
	switch {
	case e.Rollback != 0:
		change.Rollback = e.Rollback
	case e.Queue != nil:
		change.Edit = e.Queue.change()
	default:
		if change, err = service.Replacement(editorFile, []byte(e.Text)); err != nil {
			return change, err
		}
		change.Warnings = append(change.Warnings, unstored(e.Text)...)
	}
	change.Comment = e.Comment
	change, e.Conflicts, err = c.Loop.MergePolicy(c.Caller, change, e.From, e.choices)
	if errors.Is(err, manager.ErrNotFound) {
		e.From = change.Base
		err = fmt.Errorf("%w\nPlan again to compare it with the policy in force; that plan undoes what others have changed meanwhile", err)
	}
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode([]any{e.Text, e.Rollback, change.Edit, e.Conflicts}) // Neither can fail.
	e.Planned = fmt.Sprintf("%d-%x", change.Base, sum.Sum(nil))
	return change, err
}

var forPeople = regexp.MustCompile(`<!--|<description>`)

// unstored warns of the parts of a text that are no key or value.
func unstored(text string) conf.Problems {
	found := forPeople.FindAllStringIndex(text, -1)
	if len(found) == 0 {
		return nil
	}
	first := conf.Property{Source: conf.Source{File: editorFile, Line: 1 + strings.Count(text[:found[0][0]], "\n")}}
	return conf.Problems{first.Warnf("comments and descriptions are not stored (%d from here on); give the reason for the history instead", len(found))}
}

func (e *editor) whenDone() string {
	if e.Queue != nil {
		return queuePath(e.Queue.Path)
	}
	if e.HasText() {
		return "/cluster/policy/history?applied=true"
	}
	return "/cluster/policy/history"
}

func (e *editor) render(c *service.Call) error {
	p, live, err := c.Loop.Policy()
	if err != nil {
		return err
	}
	e.Version = live
	f := frame{Template: "edit", Tab: "policy", Title: "Edit the policy", Still: true, Page: e}
	// A queue's administrator may not read the rest of the policy.
	if f.ReadOnly = c.Loop.CheckEdit(c.Caller, "") != nil; !f.ReadOnly {
		e.References = slices.DeleteFunc(slices.Collect(p.Document().All()), func(p conf.Property) bool { return p.Written == "" })
		if e.From < live {
			versions, _ := c.Loop.History() // The typed text matters more than this list.
			e.Since = slices.DeleteFunc(versions, func(v view.Version) bool { return v.Version <= e.From })
		}
	}
	if e.problem != nil {
		f.status = service.Status(e.problem)
	}
	return render(c, f)
}

// HasText reports whether the form has the text of a whole policy.
func (e *editor) HasText() bool { return e.Rollback == 0 && e.Queue == nil }

// Diff is the whole of the plan's: nobody should apply what they were not shown.
func (e *editor) Diff() diff { return diff{Changes: e.Plan.Changes} }

// A remark is one problem or warning. Line is 0 unless it is about the text.
type remark struct {
	Line int
	Text string
}

var aboutTheText = regexp.MustCompile(`^` + editorFile + `:(\d+): `)

func (e *editor) remarks(lines []string) []remark {
	remarks := make([]remark, len(lines))
	for i, line := range lines {
		remarks[i].Text = line
		if match := aboutTheText.FindStringSubmatch(line); match != nil && e.HasText() {
			remarks[i].Line, _ = strconv.Atoi(match[1])
			remarks[i].Text = line[len(match[0]):]
		}
	}
	return remarks
}

// Problems leaves out conflicts, which have a table of their own.
func (e *editor) Problems() []remark {
	if _, conflicts := errors.AsType[view.Conflicts](e.problem); conflicts || e.problem == nil {
		return nil
	}
	return e.remarks(strings.Split(e.problem.Error(), "\n"))
}

// NewWarnings are those that the change brings.
func (e *editor) NewWarnings() []remark { return e.remarks(e.Plan.Warnings[:e.Plan.NewWarnings]) }

// OldWarnings are those that the policy in force has too.
func (e *editor) OldWarnings() []remark { return e.remarks(e.Plan.Warnings[e.Plan.NewWarnings:]) }
