package localize

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
)

// Beside each whole resource's folder lies a file of this suffix that describes it.
const indexSuffix = ".json"

type index struct {
	Key  key    `json:"key"`
	Size int64  `json:"size"`
	Boot string `json:"boot"`
}

// bootID changes when the machine restarts. Downloads are not synced to disk, so
// those of an earlier boot cannot be trusted.
func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}

func writeIndex(e *entry) error {
	text, err := json.Marshal(index{e.key, e.size, bootID()})
	if err != nil {
		return err
	}
	return os.WriteFile(e.folder+indexSuffix, text, 0o600)
}

// NewCache returns a cache that holds what an earlier agent left in the local
// folders, and removes what that agent left unfinished.
func NewCache(config Config) *Cache {
	c := &Cache{config: config, slots: make(chan struct{}, config.Downloads), entries: map[key]*entry{}}
	for _, dir := range config.Dirs {
		c.load(filepath.Join(dir, "filecache"))
		users, _ := os.ReadDir(filepath.Join(dir, "usercache"))
		for _, user := range users {
			c.load(filepath.Join(dir, "usercache", user.Name(), "filecache"))
		}
	}
	return c
}

func (c *Cache) load(parent string) {
	found, _ := os.ReadDir(parent)
	boot := bootID()
	for _, item := range found {
		if !item.IsDir() {
			continue
		}
		folder := filepath.Join(parent, item.Name())
		var saved index
		text, err := os.ReadFile(folder + indexSuffix)
		if err != nil || json.Unmarshal(text, &saved) != nil || saved.Boot != boot || c.entries[saved.Key] != nil {
			c.remove(folder)
			continue
		}
		e := &entry{key: saved.Key, ready: make(chan struct{}), cancel: func() {}, folder: folder, size: saved.Size}
		close(e.ready)
		e.idle = c.idle.PushBack(e)
		c.entries[e.key] = e
		c.bytes += e.size
	}
}
