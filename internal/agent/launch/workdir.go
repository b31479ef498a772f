package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// fillWorkDir creates the container's folder, with its links, tokens and script.
// It may find them there already, when a failed container is run again.
func (c *Container) fillWorkDir() error {
	if err := os.MkdirAll(filepath.Join(c.WorkDir, "tmp"), 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(c.WorkDir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, target := range c.Links {
		if err := link(root, name, target); err != nil {
			return fmt.Errorf("linking the resource %q: %w", name, err)
		}
	}
	script := []byte(c.Script())
	err = errors.Join(root.WriteFile(TokensFile, c.Tokens, 0o600), root.WriteFile(ScriptFile, script, 0o700))
	if err == nil && c.KeepScript {
		err = os.WriteFile(filepath.Join(c.LogDir, ScriptFile), script, 0o640)
	}
	return err
}

// link makes one link or, for a name that ends in "*", one for each entry of the
// target, which is how MapReduce ships its -libjars.
func link(root *os.Root, name, target string) error {
	if filepath.Base(name) != "*" {
		return linkOne(root, name, target)
	}
	entries, err := os.ReadDir(target)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := linkOne(root, entry.Name(), filepath.Join(target, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

func linkOne(root *os.Root, name, target string) error {
	name = filepath.Clean(name)
	if parent := filepath.Dir(name); parent != "." {
		if err := root.MkdirAll(parent, 0o700); err != nil {
			return err
		}
	}
	err := root.Symlink(target, name)
	if errors.Is(err, fs.ErrExist) {
		if err = root.Remove(name); err == nil {
			err = root.Symlink(target, name)
		}
	}
	return err
}

// CheckLink refuses a resource's name if its link would lie outside the container's folder.
func CheckLink(name string) error {
	if !filepath.IsLocal(name) || filepath.Clean(name) == "." {
		return fmt.Errorf("the resource name %q must be a relative path inside the container's folder", name)
	}
	return nil
}
