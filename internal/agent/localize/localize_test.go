package localize

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

var alice = Owner{App: "application_1_0001", User: "alice"}

type fixture struct {
	testing.TB
	sources, local string
	config         Config
	cache          *Cache
	opened         atomic.Int32
	gate           chan struct{} // if set, each download takes one from it
}

func newFixture(t testing.TB, targetBytes int64) *fixture {
	// A public resource needs folders that all can enter, which t.TempDir's are not.
	sources, err := os.MkdirTemp("/tmp", "sources")
	f := &fixture{TB: t, sources: sources, local: t.TempDir()}
	f.must(err)
	f.must(os.Chmod(sources, 0o755))
	f.config = Config{
		Dirs: []string{f.local}, PickDir: func() (string, error) { return f.local, nil }, Open: f.open,
		TargetBytes: targetBytes, MaxResourceBytes: 1 << 20, Downloads: 2, Log: slog.Default(),
	}
	f.cache = NewCache(f.config)
	t.Cleanup(func() { f.cache.Close(); f.must(os.RemoveAll(sources)) })
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) open(ctx context.Context, _ Resource, _ Owner) (Source, error) {
	if f.opened.Add(1); f.gate != nil {
		select {
		case <-f.gate:
		case <-ctx.Done():
		}
	}
	return Local{}, ctx.Err()
}

func (f *fixture) resource(name string, content []byte, kind Type, visibility Visibility) Resource {
	path := filepath.Join(f.sources, name)
	f.must(os.WriteFile(path, content, 0o644))
	f.must(os.Chmod(path, 0o644))
	info, err := os.Stat(path)
	f.must(err)
	return Resource{Scheme: "file", Path: path, Timestamp: info.ModTime().UnixMilli(), Type: kind, Visibility: visibility}
}

func (f *fixture) get(r Resource, owner Owner) (string, error) {
	lease := f.cache.Acquire(r, owner)
	defer lease.Release()
	return lease.Wait(f.Context())
}

// describe lists a tree as "name mode content" lines.
func describe(root string) string {
	var lines []string
	_ = filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			content, _ := os.ReadFile(path)
			lines = append(lines, strings.TrimSpace(fmt.Sprintf(".%s %s %.8q", strings.TrimPrefix(path, root), info.Mode(), content)))
		}
		return err
	})
	return strings.Join(lines, "\n")
}

func zipOf(names ...string) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, name := range names {
		entry, _ := archive.Create(name)
		_, _ = entry.Write([]byte(filepath.Base(name)))
	}
	archive.Close()
	return out.Bytes()
}

func tarOf(headers ...tar.Header) []byte {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, header := range headers {
		_ = archive.WriteHeader(&header)
		_, _ = archive.Write(bytes.Repeat([]byte("x"), int(header.Size)))
	}
	archive.Close()
	return out.Bytes()
}

func gzipped(content []byte) []byte {
	var out bytes.Buffer
	zipper := gzip.NewWriter(&out)
	_, _ = zipper.Write(content)
	zipper.Close()
	return out.Bytes()
}

func TestEachTypeIsLaidOutAsHadoopDoes(t *testing.T) {
	f := newFixture(t, 1<<20)
	env := tarOf(tar.Header{Name: "./bin/run", Size: 9}, tar.Header{Name: "./bin/run", Size: 2},
		tar.Header{Name: "soft", Typeflag: tar.TypeSymlink, Linkname: "bin/run"}, tar.Header{Name: "hard", Typeflag: tar.TypeLink, Linkname: "./bin/run"})
	job := f.resource("job.jar", zipOf("lib/a", "Main.class"), Pattern, Application)
	job.Pattern = "(?:classes/|lib/).*"
	for _, c := range []struct {
		resource Resource
		want     []string
	}{
		{f.resource("a.jar", zipOf("a"), File, Private), []string{`. -r-x------ "PK`}},
		{f.resource("a.7z", []byte("other"), Archive, Public), []string{`. -r-xr-xr-x "other"`}},
		{f.resource("A.ZIP", zipOf("dir/", "dir/b"), Archive, Public), []string{". drwxr-xr-x", "./dir drwxr-xr-x", `./dir/b -r-xr-xr-x "b"`}},
		{f.resource("env.tgz", gzipped(env), Archive, Private), []string{". drwx------", "./bin d", `./bin/run -r-x------ "xx"`, `./hard -r-x------ "xx"`, "./soft L"}},
		{job, []string{". d", `./job.jar -r-x------ "PK`, "./lib d", `./lib/a -r-x------ "a"`}},
	} {
		path, err := f.get(c.resource, alice)
		f.must(err)
		lines := strings.Split(describe(path), "\n")
		for i, line := range lines {
			if len(lines) != len(c.want) || !strings.HasPrefix(line, c.want[i]) || filepath.Base(path) != filepath.Base(c.resource.Path) {
				t.Fatalf("%s became %s:\n%s", c.resource, path, describe(path))
			}
		}
	}
}

func TestABadResourceIsRefusedAndLeavesNothing(t *testing.T) {
	f := newFixture(t, 1<<20)
	outside := t.TempDir()
	victim := filepath.Join(outside, "victim")
	f.must(os.WriteFile(victim, []byte("intact"), 0o600))
	link := func(kind byte, target string) tar.Header {
		return tar.Header{Name: "link", Typeflag: kind, Linkname: target}
	}
	whole := gzipped(tarOf(tar.Header{Name: "a", Size: 5000}))
	secret := f.resource("secret", nil, File, Public)
	f.must(os.Chmod(secret.Path, 0o640))
	archive := func(name string, content []byte) Resource { return f.resource(name, content, Archive, Private) }
	for resource, want := range map[Resource]string{
		archive("up.zip", zipOf("../../escape")):                                                       "outside the archive's folder",
		archive("absolute.tar", tarOf(tar.Header{Name: outside + "/escape"})):                          "outside the archive's folder",
		archive("through.tar", tarOf(link(tar.TypeSymlink, outside), tar.Header{Name: "link/escape"})): "escapes",
		archive("hard.tar", tarOf(link(tar.TypeLink, victim))):                                         "escapes",
		archive("pipe.tar", tarOf(tar.Header{Name: "pipe", Typeflag: tar.TypeFifo})):                   "a device or a pipe",
		archive("bomb.tgz", gzipped(tarOf(tar.Header{Name: "a", Size: 2 << 20}))):                      "heddle.agent.max-resource-size-mb",
		archive("deep.zip", zipOf(strings.Repeat("a/", 300)+"b")):                                      "nested more than",
		archive("cut.tar.gz", whole[:len(whole)-4]):                                                    "unexpected EOF",
		archive("text.zip", []byte("not a zip")):                                                       "unpacking text.zip",
		secret:                                                                                         "not publicly accessible",
	} {
		if _, err := f.get(resource, alice); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", resource, err, want)
		}
	}
	// A file that takes the name of a link replaces it, and is not written through it.
	_, err := f.get(archive("over.tar", tarOf(link(tar.TypeSymlink, victim), tar.Header{Name: "link", Size: 1})), Owner{User: "bob"})
	f.must(err)
	f.cache.Close()
	if left, _ := filepath.Glob(f.local + "/usercache/alice/filecache/*"); len(left) > 0 || !strings.HasSuffix(describe(outside), `""`+"\n"+`./victim -rw------- "intact"`) {
		t.Errorf("left in the cache: %v; outside it:\n%s", left, describe(outside))
	}
}

func TestVisibilityDecidesWhoSharesACopy(t *testing.T) {
	for visibility, want := range map[Visibility]int32{Public: 1, Private: 2, Application: 3} {
		f := newFixture(t, 1<<20)
		r := f.resource("data", nil, File, visibility)
		for _, owner := range []Owner{alice, alice, {App: "application_1_0002", User: "alice"}, {App: "application_1_0003", User: "bob"}} {
			_, err := f.get(r, owner)
			f.must(err)
		}
		if got := f.opened.Load(); got != want {
			t.Errorf("%s was fetched %d times, want %d", visibility, got, want)
		}
	}
}

func TestDownloadsAreSharedBoundedAndAbandoned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, 1<<20)
		f.gate = make(chan struct{})
		expect := func(want int32, when string) {
			if synctest.Wait(); f.opened.Load() != want {
				t.Fatalf("%d downloads have begun %s, want %d", f.opened.Load(), when, want)
			}
		}
		shared := f.resource("shared", nil, File, Private)
		first, second := f.cache.Acquire(shared, alice), f.cache.Acquire(shared, alice)
		expect(1, "for two containers that want one file")
		unwanted := f.cache.Acquire(f.resource("b", nil, File, Private), alice)
		expect(2, "for two files")
		queued := f.cache.Acquire(f.resource("c", nil, File, Private), alice)
		expect(2, "at the bound")
		unwanted.Release()
		first.Release()
		expect(3, "after one was abandoned")
		close(f.gate)
		for _, lease := range []Lease{second, queued} {
			_, err := lease.Wait(t.Context())
			f.must(err)
		}
	})
}

func TestTheCacheEvictsTheLongestUnusedAndSurvivesARestart(t *testing.T) {
	f := newFixture(t, 350)
	resources := map[string]Resource{}
	for _, name := range []string{"held", "old", "used", "new"} {
		resources[name] = f.resource(name, make([]byte, 100), File, Private)
	}
	_, err := f.cache.Acquire(resources["held"], alice).Wait(t.Context())
	f.must(err)
	for _, name := range []string{"used", "old", "used", "new"} {
		_, err := f.get(resources[name], alice)
		f.must(err)
	}
	f.cache.Close()
	unfinished := filepath.Join(f.local, "filecache", "UNFINISHED")
	f.must(os.MkdirAll(unfinished, 0o700))

	f.cache = NewCache(f.config)
	for name, r := range resources {
		if _, kept := f.cache.Restore(r, alice); kept != (name != "old") {
			t.Errorf("%s is cached: %t", name, kept)
		}
	}
	f.cache.Close()
	if _, err := os.Stat(unfinished); err == nil || f.cache.Bytes() != 300 {
		t.Errorf("the cache counts %d bytes; an unfinished download: %v", f.cache.Bytes(), err)
	}
}

func TestAResourceThatSomebodyDeletedIsFetchedAgain(t *testing.T) {
	f := newFixture(t, 1<<20)
	r := f.resource("data", []byte("data"), File, Private)
	for range 2 {
		path, err := f.get(r, alice)
		f.must(err)
		f.must(os.Remove(path))
	}
}
