package csv

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unsafe"
)

// maxDigits always fit in a uint64.
const maxDigits = 19

// powersOfFive go as far as a uint64 does.
var powersOfFive = func() (powers [28]uint64) {
	powers[0] = 1
	for k := 1; k < len(powers); k++ {
		powers[k] = 5 * powers[k-1]
	}
	return powers
}()

// parseDecimal is a fast path for strconv.ParseFloat, and gives the same bits. It
// takes what nearly every table holds: a plain decimal of up to 19 digits, not
// counting leading zeros.
func parseDecimal(text string, mark byte) (x float64, ok bool) {
	negative := text != "" && text[0] == '-'
	if negative {
		text = text[1:]
	}
	digits, i := uint64(0), 0
	for ; i < len(text) && text[i]-'0' <= 9; i++ {
		digits = 10*digits + uint64(text[i]-'0')
	}
	if i == 0 || i > maxDigits {
		return 0, false
	}
	decimals := 0
	if i < len(text) {
		fraction, room := text[i+1:], maxDigits-i
		if decimals = len(fraction); text[i] != mark || mark == noMark || decimals >= len(powersOfFive) {
			return 0, false
		}
		if digits == 0 {
			for room = maxDigits; len(fraction) > room && fraction[0] == '0'; {
				fraction = fraction[1:]
			}
		}
		if digits, ok = appendDigits(digits, fraction); !ok || len(fraction) > room {
			return 0, false
		}
	}
	if x = scaleDown(digits, decimals); negative {
		x = -x
	}
	return x, true
}

// appendDigits continues a number with the digits of text, eight at a time.
func appendDigits(number uint64, text string) (uint64, bool) {
	for ; len(text) >= 8; text = text[8:] {
		word := binary.LittleEndian.Uint64(unsafe.Slice(unsafe.StringData(text), 8)) ^ '0'*eachByte
		if (word|(word+6*eachByte))&(0xf0*eachByte) != 0 { // some byte is above 9
			return 0, false
		}
		// Neighbours join into numbers of two digits, then four, then eight.
		word = (10*word + word>>8) & 0x00ff00ff00ff00ff
		word = (100*word + word>>16) & 0x0000ffff0000ffff
		number = 1e8*number + (10000*word+word>>32)&0xffffffff
	}
	for i := range len(text) {
		if text[i]-'0' > 9 {
			return 0, false
		}
		number = 10*number + uint64(text[i]-'0')
	}
	return number, true
}

// scaleDown gives digits / 10^decimals, correctly rounded. It divides by
// 5^decimals in integers, to a quotient of 62 or 63 bits whose last bit is set if
// anything remains. That rounds to 53 bits as the exact quotient would, and the
// rest is a power of two.
func scaleDown(digits uint64, decimals int) float64 {
	if digits < 1<<53 && decimals <= 22 { // both are exact as floats
		return float64(int64(digits)) / math.Pow10(decimals)
	}
	divisor := powersOfFive[decimals]
	up, down := bits.LeadingZeros64(digits), bits.LeadingZeros64(divisor)
	digits <<= up
	quotient, remainder := bits.Div64(digits>>2, digits<<62, divisor<<down)
	if remainder != 0 {
		quotient |= 1
	}
	const bias, fractionBits = 1023, 52
	return float64(int64(quotient)) * math.Float64frombits(uint64(bias+down-up-62-decimals)<<fractionBits)
}
