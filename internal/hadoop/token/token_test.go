package token

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"heddle/internal/hadoop/yarnid"
	"heddle/internal/hadoop/yarnpb"
)

// What Hadoop 3.4.2 makes of the token below.
const (
	hadoopIdentifier = "0a0d0a0908011080d095ffbc31100110fbffffffffffffffff01"
	hadoopPassword   = "77a37758821145f04f858f48aaeda5741dae9752"
)

var testKey = Key{ID: -5, Secret: []byte{1, 2, 3, 4, 5, 6, 7, 8}}

func masterToken() Token {
	attempt := yarnid.App{ClusterTime: 1700000000000, Seq: 1}.Attempt(1)
	return testKey.Sign(KindMaster, &yarnpb.AMRMTokenIdentifierProto{AppAttemptId: yarnpb.NewAttemptID(attempt), KeyId: &testKey.ID}, "")
}

func TestTokensAndFilesAreHadoopsToTheByte(t *testing.T) {
	var c Credentials
	c.Add("", masterToken())
	want := "48445453" + "000100" + "1a" + hadoopIdentifier + "14" + hadoopPassword + "10" + hex.EncodeToString([]byte(KindMaster)) + "0000"
	if got := hex.EncodeToString(c.Marshal()); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestOnlyTheKeySigns(t *testing.T) {
	altered := masterToken()
	altered.Identifier[3]++
	keyless := Key{}.Sign(KindMaster, &yarnpb.AMRMTokenIdentifierProto{}, "")
	if !testKey.Signed(masterToken()) || testKey.Signed(altered) || NewKey(-5).Signed(masterToken()) || (Key{}).Signed(keyless) {
		t.Error("Signed does not tell a genuine token from the others")
	}
}

func TestBothFormatsOfCredentials(t *testing.T) {
	want := Credentials{Tokens: map[string]Token{"a": masterToken()}, Secrets: map[string][]byte{"s": bytes.Repeat([]byte{7}, 200)}}
	message, _ := proto.Marshal(&yarnpb.CredentialsProto{
		Tokens:  []*yarnpb.CredentialsKVProto{{Alias: new("a"), Token: masterToken().Proto()}},
		Secrets: []*yarnpb.CredentialsKVProto{{Alias: new("s"), Secret: want.Secrets["s"]}},
	})
	for _, data := range [][]byte{want.Marshal(), protowire.AppendBytes([]byte("HDTS\x01"), message)} {
		if got, err := ParseCredentials(append(data, 0, 0, 0)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("format %d gave %v, %v", data[4], got, err)
		}
		for size := 1; size < len(data); size++ {
			if _, err := ParseCredentials(data[:size]); err == nil {
				t.Fatalf("format %d: %d of %d bytes passed for the whole", data[4], size, len(data))
			}
		}
	}
}

func TestPrintingShowsNoSecret(t *testing.T) {
	secret := []byte("hunter2")
	values := []any{Token{Password: secret}, &Token{Password: secret}, Key{Secret: secret}, Credentials{Secrets: map[string][]byte{"s": secret}}}
	if text := fmt.Sprintf("%v %+v %s", values, values, values); strings.Contains(text, "hunter2") || strings.Contains(text, "104 117") {
		t.Errorf("printed %s", text)
	}
}

func FuzzCredentials(f *testing.F) {
	f.Add(Credentials{Tokens: map[string]Token{"": masterToken()}, Secrets: map[string][]byte{"s": {1}}}.Marshal())
	f.Add([]byte("HDTS\x00\x88\x7f\xff\xff\xff\xff\xff\xff\xff"))
	f.Add([]byte("HDTS\x01\x05\x12\x03\x0a\x01s"))
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := ParseCredentials(data)
		if err != nil {
			return
		}
		if again, err := ParseCredentials(c.Marshal()); err != nil || !bytes.Equal(again.Marshal(), c.Marshal()) {
			t.Errorf("%v came back as %v, %v", c, again, err)
		}
		for _, token := range c.Tokens {
			if again, err := Decode(token.Encode()); err != nil || !bytes.Equal(again.Marshal(), token.Marshal()) {
				t.Errorf("%v came back as %v, %v", token, again, err)
			}
		}
	})
}
