package resource

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"
)

// Unit is one of Hadoop's unit prefixes, such as "Mi" or "k". Empty means one.
type Unit string

// MaxAmount bounds any one amount (for memory it is an exbibyte), so that sums
// over a whole cluster cannot overflow.
const MaxAmount int64 = 1 << 40

var unitSizes = map[Unit]*big.Rat{
	"p": big.NewRat(1, 1e12), "n": big.NewRat(1, 1e9), "u": big.NewRat(1, 1e6), "m": big.NewRat(1, 1e3),
	"":  big.NewRat(1, 1),
	"k": big.NewRat(1e3, 1), "M": big.NewRat(1e6, 1), "G": big.NewRat(1e9, 1), "T": big.NewRat(1e12, 1), "P": big.NewRat(1e15, 1),
	"Ki": big.NewRat(1<<10, 1), "Mi": big.NewRat(1<<20, 1), "Gi": big.NewRat(1<<30, 1), "Ti": big.NewRat(1<<40, 1), "Pi": big.NewRat(1<<50, 1),
}

// ParseUnit reads a unit. Letter case matters where it tells units apart ("m"
// from "M"), and is forgiven in the binary units, which may also end in B.
func ParseUnit(text string) (Unit, error) {
	unit := Unit(text)
	if lower := strings.TrimSuffix(strings.ToLower(text), "b"); len(lower) == 2 && lower[1] == 'i' {
		unit = Unit(strings.ToUpper(lower[:1]) + "i")
	}
	if unitSizes[unit] == nil {
		return "", fmt.Errorf("unknown unit %q; use Ki, Mi, Gi, Ti or Pi (powers of 1024), or k, M, G, T or P (powers of 1000)", text)
	}
	return unit, nil
}

// Convert restates an amount in another unit, rounding down.
func Convert(amount int64, from, to Unit) (int64, error) {
	if from == to && amount >= 0 && amount <= MaxAmount {
		return amount, nil
	}
	return convert(big.NewRat(amount, 1), from, to)
}

func convert(amount *big.Rat, from, to Unit) (int64, error) {
	for _, unit := range []Unit{from, to} {
		if unitSizes[unit] == nil {
			return 0, fmt.Errorf("unknown unit %q", unit)
		}
	}
	if amount.Sign() < 0 {
		return 0, errors.New("an amount cannot be negative")
	}
	amount.Mul(amount, unitSizes[from]).Quo(amount, unitSizes[to])
	whole := new(big.Int).Quo(amount.Num(), amount.Denom())
	if !whole.IsInt64() || whole.Int64() > MaxAmount {
		return 0, fmt.Errorf("the amount is above the limit of %d%s", MaxAmount, to)
	}
	return whole.Int64(), nil
}

var amountSyntax = regexp.MustCompile(`^(-?\d{1,30}(?:\.\d{1,30})?)\s*([A-Za-z]*)$`)

// ParseAmount reads text such as "4096" or "1.5Gi" as an amount of this type,
// rounding down. A bare number is in the type's own unit. An amount that would
// round down to nothing is refused: it is nearly always a mistaken unit.
func (t Type) ParseAmount(text string) (int64, error) {
	match := amountSyntax.FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return 0, fmt.Errorf("%q is not an amount of %s; write a number with an optional unit, such as 4 or 4Gi", text, t.Name)
	}
	unit := t.Unit
	if match[2] != "" {
		var err error
		if unit, err = ParseUnit(match[2]); err != nil {
			return 0, fmt.Errorf("%s of %q: %w", t.Name, text, err)
		}
	}
	number, _ := new(big.Rat).SetString(match[1]) // the pattern admits only decimals
	amount, err := convert(number, unit, t.Unit)
	if err != nil {
		return 0, fmt.Errorf("%s of %q: %w", t.Name, text, err)
	}
	if amount == 0 && number.Sign() > 0 {
		return 0, fmt.Errorf("%s of %q is less than 1%s; check the unit (m is a thousandth, Mi a mebibyte)", t.Name, text, t.Unit)
	}
	return amount, nil
}
