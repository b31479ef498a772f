package service

import (
	"heddle/internal/api/httpx"
	"heddle/internal/hadoop/conf"
	"heddle/internal/manager/loop"
	"heddle/internal/policy"
)

// Policy returns the live policy and its version. As in Hadoop, while ACLs are
// on only administrators may read it.
func (c *Call) Policy() (*policy.Policy, int64, error) {
	p, version, err := c.Loop.Policy()
	if err == nil && p.ACLsEnabled {
		err = c.Loop.CheckAdmin(c.Caller, "read the policy")
	}
	return p, version, err
}

// Replacement returns the change to the policy in an XML text. Problems cite it as file.
func Replacement(file string, text []byte) (loop.PolicyChange, error) {
	document, problems := conf.Parse(file, text)
	return loop.PolicyChange{Replace: document, Warnings: problems.Only(conf.Warning)}, httpx.BadRequest(problems.Err())
}
