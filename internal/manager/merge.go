package manager

import (
	"fmt"
	"slices"

	"heddle/internal/hadoop/conf"
	"heddle/internal/manager/view"
	"heddle/internal/policy"
)

// A Choice settles a conflict. It lapses if the key changes again.
type Choice struct {
	// Version is the one whose value the author was shown.
	Version int64
	Yours   bool
}

// Merge restates a change that was written against version from, so that it
// keeps what others have changed since. The result's Base is the version in
// force. While a conflict has no choice, the error is ErrConflict.
func (ps Policies) Merge(access Access, change PolicyChange, from int64, choices map[string]Choice) (PolicyChange, view.Conflicts, error) {
	if err := ps.authorize(access, change.Edit); err != nil {
		return change, nil, err
	}
	if change.Base == 0 {
		change.Base = ps.Version()
	}
	if change.Rollback != 0 {
		return change, nil, nil
	}
	base, err := ps.Document(from)
	if err != nil {
		return change, nil, fmt.Errorf("the change cannot be merged: %w", err)
	}
	var conflicts view.Conflicts
	var authors map[string]view.Version
	keepYours := func(c policy.Conflict) bool {
		if authors == nil {
			authors = ps.lastChanges(from)
		}
		by, choice := authors[c.Key], choices[c.Key]
		conflicts = append(conflicts, view.Conflict{
			Key: c.Key, Base: c.Base, Theirs: c.Theirs, Yours: c.Yours, Line: c.Source.Line, By: by,
			Settled: choice.Version == by.Version, KeepYours: choice.Yours,
		})
		return choice.Yours
	}
	if live := ps.Policy.Document(); change.Edit != nil {
		change.Edit = new(change.Edit.Merge(base, live, keepYours))
	} else if change.Replace != nil {
		change.Replace = policy.Merge(base, change.Replace, live, conf.Source{File: fmt.Sprint("version ", ps.Version())}, keepYours)
	}
	if open := slices.DeleteFunc(slices.Clone(conflicts), func(c view.Conflict) bool { return c.Settled }); len(open) > 0 {
		return change, conflicts, refuse(ErrConflict, "%w", open)
	}
	return change, conflicts, nil
}

// lastChanges gives, for each key that changed after a version, the last version that changed it.
func (ps Policies) lastChanges(after int64) map[string]view.Version {
	last := map[string]view.Version{}
	for _, v := range ps.history {
		if v.Version > after {
			for _, c := range v.Diff {
				last[c.Key] = view.Version{Version: v.Version, Time: v.Time, Author: v.Author, Route: v.Route, Comment: v.Comment}
			}
		}
	}
	return last
}

// CheckEdit refuses a caller who could not apply a change to the queue at path or, given "", to the whole policy.
func (ps Policies) CheckEdit(access Access, path string) error {
	var edit *policy.Change
	if path != "" {
		edit = &policy.Change{Update: []policy.QueueChange{{Path: path}}}
	}
	if err := ps.authorize(access, edit); err != nil {
		return err
	}
	return ps.CheckEditable()
}
