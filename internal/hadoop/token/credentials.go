package token

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"heddle/internal/hadoop/writable"
	"heddle/internal/hadoop/yarnpb"
)

// FileVariable is the environment variable that names a process's credentials file.
const FileVariable = "HADOOP_TOKEN_FILE_LOCATION"

// MaxCredentialsSize bounds a credentials file. Real ones are a few kilobytes.
const MaxCredentialsSize = 4 << 20

const credentialsMagic = "HDTS"

// Credentials are the tokens and secrets that travel with a container, each
// under an alias. The zero value is empty and ready to use.
type Credentials struct {
	Tokens  map[string]Token
	Secrets map[string][]byte
}

// Add stores a token, replacing any other of that alias.
func (c *Credentials) Add(alias string, t Token) {
	if c.Tokens == nil {
		c.Tokens = map[string]Token{}
	}
	c.Tokens[alias] = t
}

// AddSecret stores a secret, replacing any other of that alias.
func (c *Credentials) AddSecret(alias string, secret []byte) {
	if c.Secrets == nil {
		c.Secrets = map[string][]byte{}
	}
	c.Secrets[alias] = secret
}

// OfKind returns the tokens of one kind, in the order of their aliases.
func (c Credentials) OfKind(kind string) []Token {
	var tokens []Token
	for _, alias := range slices.Sorted(maps.Keys(c.Tokens)) {
		if t := c.Tokens[alias]; t.Kind == kind {
			tokens = append(tokens, t)
		}
	}
	return tokens
}

// String counts the contents without showing them, so that printing is safe.
func (c Credentials) String() string {
	return fmt.Sprintf("%d tokens and %d secrets", len(c.Tokens), len(c.Secrets))
}

// Marshal returns the credentials in the Writable format, which every release
// of Hadoop reads.
func (c Credentials) Marshal() []byte {
	b := append([]byte(credentialsMagic), 0)
	b = writable.AppendInt(b, int64(len(c.Tokens)))
	for _, alias := range slices.Sorted(maps.Keys(c.Tokens)) {
		b = c.Tokens[alias].appendTo(writable.AppendBytes(b, alias))
	}
	b = writable.AppendInt(b, int64(len(c.Secrets)))
	for _, alias := range slices.Sorted(maps.Keys(c.Secrets)) {
		b = writable.AppendBytes(writable.AppendBytes(b, alias), c.Secrets[alias])
	}
	return b
}

// ParseCredentials reads either of Hadoop's formats. No data means no
// credentials. Bytes after the end are ignored: Spark pads with zeros.
func ParseCredentials(data []byte) (Credentials, error) {
	var c Credentials
	body, ok := bytes.CutPrefix(data, []byte(credentialsMagic))
	var err error
	switch {
	case len(data) == 0:
	case len(data) > MaxCredentialsSize:
		err = fmt.Errorf("they are %d bytes, and the limit is %d", len(data), MaxCredentialsSize)
	case !ok || len(body) == 0:
		err = errors.New("they do not start with HDTS and a version")
	case body[0] == 0:
		err = c.readWritable(writable.NewReader(body[1:]))
	case body[0] == 1:
		err = c.readProto(body[1:])
	default:
		err = fmt.Errorf("their format is version %d, and only 0 and 1 are known", body[0])
	}
	if err != nil {
		return Credentials{}, fmt.Errorf("unreadable credentials: %w", err)
	}
	return c, nil
}

// FromEnvironment reads the file that FileVariable names, if it is set.
func FromEnvironment() (Credentials, error) {
	path := os.Getenv(FileVariable)
	if path == "" {
		return Credentials{}, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return Credentials{}, fmt.Errorf("%s: %w", FileVariable, err)
	}
	return ParseCredentials(data)
}

func (c *Credentials) readWritable(r *writable.Reader) error {
	for n := r.Int(); n > 0 && r.Err() == nil; n-- {
		c.Add(r.Text(), read(r))
	}
	for n := r.Int(); n > 0 && r.Err() == nil; n-- {
		c.AddSecret(r.Text(), r.Bytes())
	}
	return r.Err()
}

func (c *Credentials) readProto(data []byte) error {
	body, n := protowire.ConsumeBytes(data)
	if n < 0 {
		return writable.ErrTruncated
	}
	var x yarnpb.CredentialsProto
	if err := proto.Unmarshal(body, &x); err != nil {
		return err
	}
	for _, entry := range x.GetTokens() {
		c.Add(entry.GetAlias(), FromProto(entry.GetToken()))
	}
	for _, entry := range x.GetSecrets() {
		c.AddSecret(entry.GetAlias(), entry.GetSecret())
	}
	return nil
}
