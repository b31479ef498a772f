package policy

import (
	"slices"
	"strings"
)

// samplePaths stand for a leaf that a queue creates, directly or under a new parent.
var samplePaths = []string{wildcard, wildcard + "." + wildcard}

// sampleKind groups the samples that can share a tree. A new queue takes from
// its siblings, so those of different depths must not meet.
type sampleKind struct {
	depth int
	path  string
}

func kindOfSample(creator *Queue, path string) sampleKind {
	return sampleKind{strings.Count(creator.Path, "."), path}
}

// sampleTrees returns, for each kind, the policy with one new leaf under each
// queue that creates that kind.
func (p *Policy) sampleTrees() map[sampleKind]*Policy {
	l, chains := newLoader(p.Globals), map[sampleKind][][]*Queue{}
	for _, q := range p.Queues {
		for _, chain := range l.samples(q) {
			if p.mismatchedSibling(chain[0]) == nil && (len(chain) == 1 || hasSecondLevelKeys(chain[0], chain[1])) {
				kind := kindOfSample(q, samplePaths[len(chain)-1])
				chains[kind] = append(chains[kind], chain)
			}
		}
	}
	trees := map[sampleKind]*Policy{}
	for kind := range chains {
		trees[kind] = p.withChains(chains[kind])
	}
	return trees
}

// samples returns a leaf of each sort that a written queue can create, each after its new parents.
func (l *loader) samples(q *Queue) [][]*Queue {
	if q.Creates == NoCreation {
		return nil
	}
	chains := [][]*Queue{l.readChain(q, samplePaths[0])}
	if q.creation.maxDepth.Value > 1 {
		chains = append(chains, l.readChain(q, samplePaths[1]))
	}
	return chains
}

// hasSecondLevelKeys reports whether the operator has sized created parents or their leaves in particular.
func hasSecondLevelKeys(parent, leaf *Queue) bool {
	sized := func(q *Queue, part string) bool {
		return slices.ContainsFunc(q.limits, func(l Limits) bool {
			return slices.ContainsFunc([]Source{l.Capacity.Source, l.Maximum.Source}, func(s Source) bool {
				return !s.IsDefault() && strings.Contains(s.Key, part)
			})
		})
	}
	return sized(parent, templateV2Parent) || sized(leaf, "."+wildcard+".")
}

func (p *Policy) withChains(chains [][]*Queue) *Policy {
	twin := p.copyTree(nil, 0)
	for _, chain := range chains {
		chain[0].Parent = twin.Queue(chain[0].Parent.Path)
		for _, q := range chain {
			q.Parent.Children = append(q.Parent.Children, q)
		}
	}
	return newPolicy(p.Globals, twin.Root)
}
