package writable

import (
	"encoding/hex"
	"math"
	"testing"
)

func TestIntegers(t *testing.T) {
	for n, want := range map[int64]string{
		0: "00", 127: "7f", -112: "90", 128: "8f80", 200: "8fc8", 256: "8e0100", -113: "8770", -257: "860100",
		math.MaxInt64: "887fffffffffffffff", math.MinInt64: "807fffffffffffffff",
	} {
		encoded := AppendInt(nil, n)
		if back := NewReader(encoded).Int(); hex.EncodeToString(encoded) != want || back != n {
			t.Errorf("%d became %x, and then %d; want %s", n, encoded, back, want)
		}
	}
}
