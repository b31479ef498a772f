package wire

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
)

// A nested message moves when its length needs a second or a third byte.
func TestNestedMessagesOfEverySize(t *testing.T) {
	for _, size := range []int{0, 122, 123, 124, 125, 126, 127, 128, 16376, 16377, 16380, 16381, 16384, 3 << 20} {
		text := strings.Repeat("x", size)
		w := NewWriter()
		outer := w.Begin(1)
		inner := w.Begin(2)
		w.Text(3, text)
		gotInner := bytes.Clone(w.End(inner))
		w.End(outer)

		field := func(number Number, value []byte) []byte {
			return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), value)
		}
		if want := field(3, []byte(text)); !bytes.Equal(gotInner, want) || !bytes.Equal(w.Encoded(), field(1, field(2, want))) {
			t.Errorf("a text of %d bytes was written as %.20x", size, w.Encoded())
		}
		var err error
		if got := NewReader(w.Encoded(), &err).Find(1).Message().Find(2).Message().Find(3).Bytes(); err != nil || string(got) != text {
			t.Errorf("a text of %d bytes was read as %d, %v", size, len(got), err)
		}
		w.Free()
	}
}

func TestNumbers(t *testing.T) {
	w := NewWriter()
	w.Int(1, -1000)
	w.Bool(2, true)
	w.Float(300, 0.25)
	var err error
	r := NewReader(w.Encoded(), &err)
	if r.Find(1).Int32() != -1000 || r.Find(1).Int() != -1000 || !r.Find(2).Bool() || r.Find(300).Float() != 0.25 {
		t.Errorf("%x was misread", w.Encoded())
	}
	if absent := r.Find(4); absent.Int() != 0 || absent.Float() != 0 || len(absent.Bytes()) > 0 || err != nil {
		t.Errorf("an absent field is %+v, %v", absent, err)
	}
}

func TestAMistakeStopsTheOuterMessageToo(t *testing.T) {
	for name, encoded := range map[string]string{
		"a length past the end":         "\x0a\x02\x0a\x05" + "\x0a\x00",
		"a number cut short":            "\x0a\x02\x08\x80" + "\x0a\x00",
		"field 0":                       "\x0a\x02\x00\x00" + "\x0a\x00",
		"a group":                       "\x0a\x02\x0b\x0c" + "\x0a\x00",
		"a number in a message's place": "\x08\x00" + "\x0a\x00",
	} {
		var err error
		fields := 0
		for r := NewReader([]byte(encoded), &err); r.Next(); fields++ {
			r.Message().Find(9)
		}
		if !errors.Is(err, ErrMalformed) || fields != 1 {
			t.Errorf("%s: read %d fields, and %v", name, fields, err)
		}
	}
}

// What a Reader accepts, the library does, and the fields make up the whole.
func FuzzReader(f *testing.F) {
	f.Add([]byte("\x08\x96\x01\x12\x02hi\x1d\x00\x00\x80\x3f\x21\x00\x00\x00\x00\x00\x00\x00\x00"))
	f.Add([]byte("\x12\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		var err error
		var fields []byte
		for r := NewReader(encoded, &err); r.Next(); {
			fields = append(fields, r.Field()...)
		}
		if theirs := proto.Unmarshal(encoded, new(emptypb.Empty)); err == nil && (theirs != nil || !bytes.Equal(fields, encoded)) {
			t.Errorf("read %x; the library says %v", fields, theirs)
		}
	})
}
