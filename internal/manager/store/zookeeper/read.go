package zookeeper

import (
	"context"
	"errors"
	"fmt"

	"heddle/internal/hadoop/zk"
	"heddle/internal/manager/record"
)

// reading is everything that a term begins with.
type reading struct {
	*layout
	*State
	// labels is nil unless they come from Hadoop's store.
	labels *record.Labels
}

// read changes nothing. It looks twice at a store that seems damaged, since
// the first look may have caught half of a live leader's transaction.
func read(ctx context.Context, c *Config, s *zk.Session) (*reading, error) {
	r, err := readOnce(ctx, c, s)
	if errors.Is(err, ErrUnusable) {
		return readOnce(ctx, c, s)
	}
	return r, err
}

func readOnce(ctx context.Context, c *Config, s *zk.Session) (r *reading, err error) {
	r = &reading{layout: newLayout(c)}
	roots := []string{r.root, r.own}
	if c.PolicyPath != "" {
		roots = append(roots, c.PolicyPath+policyNode, c.PolicyPath+policyCounterNode, c.PolicyPath+policyLayoutNode)
	}
	if err := s.Sync(ctx); err != nil {
		return nil, err
	}
	if r.tree, err = readTree(ctx, s, roots...); err != nil {
		return nil, err
	}
	if c.LabelFolder != nil {
		if r.labels, _, err = readLabels(c.LabelFolder); err != nil {
			return nil, fmt.Errorf("reading Hadoop's node labels in %s: %w", c.LabelAddress, err)
		}
	}
	if r.State, err = r.decode(r.labels); err != nil {
		return nil, err
	}
	r.Unimported = r.checkImported()
	return r, nil
}

// current reports whether nothing has been written since the reading. Every write,
// of either side, makes and removes a child of Hadoop's root.
func (r *reading) current(ctx context.Context, s *zk.Session) (bool, error) {
	_, now, err := s.Get(ctx, r.root, false)
	if err != nil && !errors.Is(err, zk.ErrNoNode) {
		return false, err
	}
	if was := r.tree[r.root]; was != nil {
		return was.stat.ChildVersion == now.ChildVersion, nil
	}
	return now.ChildVersion == 0, nil
}

// checkImported refuses to take over from a Hadoop whose live policy or labels are out of reach.
func (r *reading) checkImported() error {
	var what string
	switch {
	case r.Imported || !r.onlyHadoopHasLed():
		return nil
	case r.UnreadPolicyStore != "":
		what = "its live policy in a store of the class " + r.UnreadPolicyStore + " (yarn.scheduler.configuration.store.class), which heddle does not read"
	case r.Labels && r.labels == nil:
		what = "its node labels in a folder that heddle cannot see (yarn.node-labels.fs-store.root-dir)"
	default:
		return nil
	}
	return unusable{fmt.Errorf("Hadoop keeps %s, so heddle's files may be stale. Run `heddle import URL --conf FOLDER` against the active ResourceManager first", what)}
}
