package localize

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
)

// fetch copies or unpacks a resource into folder, and returns the bytes it wrote.
func fetch(ctx context.Context, source Source, r Resource, folder string, maxBytes int64) (int64, error) {
	info, err := source.Stat(r.Path)
	if err != nil {
		return 0, err
	}
	if modified := info.ModTime().UnixMilli(); modified != r.Timestamp {
		return 0, fmt.Errorf("Resource %s changed on src filesystem - expected: %d, was: %d", r, r.Timestamp, modified)
	}
	if r.Visibility == Public {
		if err := checkPublic(source, r.Path, info); err != nil {
			return 0, fmt.Errorf("Resource %s is not publicly accessible and as such cannot be part of the public cache: %w", r, err)
		}
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return 0, err
	}
	defer root.Close()
	out := &tree{ctx: ctx, root: root, public: r.Visibility == Public, maxBytes: maxBytes}
	name := path.Base(r.Path)
	if format := archiveFormat(name); format != "" && r.Type != File && !info.IsDir() {
		err = unpack(source, r, format, out, name)
	} else {
		err = copyTree(source, r.Path, info, out, name)
	}
	return out.bytes, err
}

func checkPublic(source Source, name string, info fs.FileInfo) error {
	if !othersCanRead(info) {
		return fmt.Errorf("it has mode %s", info.Mode())
	}
	for name != "/" {
		name = path.Dir(name)
		parent, err := source.Stat(name)
		if err != nil {
			return err
		}
		if parent.Mode()&0o001 == 0 {
			return fmt.Errorf("%s has mode %s", name, parent.Mode())
		}
	}
	return nil
}

func othersCanRead(info fs.FileInfo) bool {
	return info.Mode()&0o004 != 0 && (!info.IsDir() || info.Mode()&0o001 != 0)
}

// archiveFormat goes by the name alone, as Hadoop does. It is empty for a file
// that is not unpacked.
func archiveFormat(name string) string {
	for _, suffix := range []string{".jar", ".zip", ".tar", ".tar.gz", ".tgz"} {
		if strings.HasSuffix(strings.ToLower(name), suffix) {
			return suffix
		}
	}
	return ""
}

func copyTree(source Source, from string, info fs.FileInfo, out *tree, to string) error {
	if out.public && !othersCanRead(info) {
		return fmt.Errorf("%s is not publicly accessible and as such cannot be part of the public cache", from)
	}
	if !info.IsDir() {
		content, err := source.Open(from)
		if err != nil {
			return err
		}
		defer content.Close()
		return out.file(to, content)
	}
	if err := out.folder(to); err != nil {
		return err
	}
	children, err := source.ReadDir(from)
	if err != nil {
		return err
	}
	for _, child := range children {
		if err := copyTree(source, path.Join(from, child.Name()), child, out, path.Join(to, child.Name())); err != nil {
			return err
		}
	}
	return nil
}
