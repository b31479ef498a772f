package zk

import (
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
)

// ACL is one entry of a node's access list.
type ACL struct {
	Scheme, ID string
	Rights     int32
}

// rightLetters has the letter of each bit of ACL.Rights.
const rightLetters = "rwcda"

// The rights over a node's children.
const (
	MayCreate = 1 << 2
	MayDelete = 1 << 3
)

// ParseACL reads Hadoop's form: scheme:id:rights, separated by commas.
func ParseACL(text string) (acl []ACL, err error) {
	for i, item := range items(text) {
		scheme, rest, _ := strings.Cut(item, ":")
		colon := strings.LastIndexByte(rest, ':')
		if colon < 0 {
			return nil, fmt.Errorf("entry %d is not scheme:id:rights, such as world:anyone:rwcda", i+1)
		}
		entry := ACL{Scheme: scheme, ID: rest[:colon]}
		for _, letter := range rest[colon+1:] {
			bit := strings.IndexRune(rightLetters, letter)
			if bit < 0 {
				return nil, fmt.Errorf("entry %d has a right that is not one of the letters %s", i+1, rightLetters)
			}
			entry.Rights |= 1 << bit
		}
		acl = append(acl, entry)
	}
	if len(acl) == 0 {
		return nil, errors.New("it has no entry, such as world:anyone:rwcda")
	}
	return acl, nil
}

// Auth is a credential that a session presents.
type Auth struct{ Scheme, Secret string }

// ParseAuth reads Hadoop's form: scheme:secret, separated by commas.
func ParseAuth(text string) (auths []Auth, err error) {
	for i, item := range items(text) {
		scheme, secret, found := strings.Cut(item, ":")
		if !found {
			return nil, fmt.Errorf("entry %d is not scheme:secret, such as digest:user:password", i+1)
		}
		auths = append(auths, Auth{scheme, secret})
	}
	return auths, nil
}

func items(text string) (list []string) {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			list = append(list, item)
		}
	}
	return list
}

// DigestID returns the id that the digest scheme gives to "user:password".
func DigestID(secret string) string {
	user, _, _ := strings.Cut(secret, ":")
	sum := sha1.Sum([]byte(secret))
	return user + ":" + base64.StdEncoding.EncodeToString(sum[:])
}
