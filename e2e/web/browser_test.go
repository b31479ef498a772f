//go:build interop

// Package web tests the manager's HTTP APIs with the programs that use them:
// Chromium, Hadoop's ResourceManager as the oracle, yarn-api-client and promtool.
package web

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"heddle/e2e/harness"
	"heddle/internal/api/server/servertest"
)

var screenshots = flag.String("screenshots", "", "save a light and a dark picture of each page in this `folder`")

// A browser is one tab of headless Chromium.
type browser struct {
	t    *testing.T
	ctx  context.Context
	base string

	mu      sync.Mutex
	console []string
}

func newBrowser(t *testing.T, base string, more ...chromedp.ExecAllocatorOption) *browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox, chromedp.WindowSize(1440, 900))
	ctx, cancel := context.WithTimeout(context.Background(), 2*harness.Patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(options, more...)...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := &browser{t: t, ctx: ctx, base: base}
	b.do(chromedp.EmulateViewport(1440, 900))
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the console says:\n%s", strings.Join(b.takeConsole(), "\n"))
		}
	})
	messages := chromedp.Console(ctx)
	go func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			b.mu.Lock()
			b.console = append(b.console, fmt.Sprintf("%s: %s (%s)", m.Type, m.Text, m.URL))
			b.mu.Unlock()
		}
	}()
	return b
}

func (b *browser) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.must(chromedp.Do(b.ctx, steps...))
}

// follow takes a step that leads to another page.
func (b *browser) follow(step chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	response, err := chromedp.RunResponse(b.ctx, step)
	if b.must(err); response.Status != 200 {
		b.t.Fatalf("%s: status %d: %s", response.URL, response.Status, b.text("body"))
	}
}

func (b *browser) open(path string) {
	b.t.Helper()
	b.follow(chromedp.Navigate(b.base + path))
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.follow(chromedp.Click(chromedp.CSS(selector)))
}

// eval returns the value of a script, as text.
func (b *browser) eval(script string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("(async () => String(await eval("+fmt.Sprintf("%q", script)+")))()",
		chromedp.EvalAwaitPromise, func(p *runtime.EvaluateParams) { p.AllowUnsafeEvalBlockedByCSP = new(true) }))
	b.must(err)
	return value
}

func (b *browser) text(selector string) string {
	b.t.Helper()
	return strings.Join(strings.Fields(b.eval(fmt.Sprintf("document.querySelector(%q)?.innerText", selector))), " ")
}

// shows waits until an element has each of the texts.
func (b *browser) shows(selector string, texts ...string) {
	b.t.Helper()
	harness.Eventually(b.t, selector, func() error {
		got := b.text(selector)
		for _, want := range texts {
			if !strings.Contains(got, want) {
				return fmt.Errorf("%q is not in %.1000q", want, got)
			}
		}
		return nil
	})
}

// row checks cells of a table, given as headings and values.
func (b *browser) row(table, row string, cells ...any) {
	b.t.Helper()
	got := servertest.Table(b.eval("document.body.outerHTML"), table)[row]
	for i := 0; i < len(cells); i += 2 {
		if heading, want := fmt.Sprint(cells[i]), fmt.Sprint(cells[i+1]); got[heading] != want {
			b.t.Errorf("%s, %s, %s: got %q, want %q", table, row, heading, got[heading], want)
		}
	}
}

// look checks that the page fits its window and that the console is clean, in both themes.
func (b *browser) look(name string) {
	b.t.Helper()
	for _, theme := range []string{"dark", "light"} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}},
		})
		if b.must(err); *screenshots != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			b.must(err)
			b.must(os.WriteFile(filepath.Join(*screenshots, name+"-"+theme+".png"), picture, 0o644))
		}
	}
	if b.eval("document.documentElement.scrollWidth > innerWidth") == "true" {
		b.t.Errorf("%s is wider than the window", name)
	}
	for _, message := range b.takeConsole() {
		b.t.Errorf("%s: the console says %s", name, message)
	}
}

func (b *browser) takeConsole() (messages []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	messages, b.console = b.console, nil
	return messages
}
