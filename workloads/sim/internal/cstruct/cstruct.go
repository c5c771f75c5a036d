// Package cstruct lays out C structures. The simulated libraries and their
// server run on one machine, so they share its byte order.
package cstruct

import "encoding/binary"

// Bytes is a structure, built field by field. Padding is the builder's to add.
type Bytes []byte

// U32 begins a structure with unsigned ints.
func U32(values ...uint32) Bytes { return Bytes{}.U32(values...) }

// U64 begins a structure with unsigned long longs.
func U64(values ...uint64) Bytes { return Bytes{}.U64(values...) }

// Chars begins a structure with a char array.
func Chars(text string, size int) Bytes { return Bytes{}.Chars(text, size) }

// Zeros is a structure of that size whose every field is zero.
func Zeros(size int) Bytes { return make(Bytes, size) }

// U32 appends unsigned ints.
func (b Bytes) U32(values ...uint32) Bytes {
	for _, v := range values {
		b = binary.NativeEndian.AppendUint32(b, v)
	}
	return b
}

// U64 appends unsigned long longs.
func (b Bytes) U64(values ...uint64) Bytes {
	for _, v := range values {
		b = binary.NativeEndian.AppendUint64(b, v)
	}
	return b
}

// Chars appends a char array of the given size, cutting text to leave room for its NUL.
func (b Bytes) Chars(text string, size int) Bytes {
	field := make([]byte, size)
	copy(field[:max(0, size-1)], text)
	return append(b, field...)
}

// U32At reads the unsigned int at an offset.
func (b Bytes) U32At(offset int) uint32 { return binary.NativeEndian.Uint32(b[offset:]) }

// U64At reads the unsigned long long or pointer at an offset.
func (b Bytes) U64At(offset int) uint64 { return binary.NativeEndian.Uint64(b[offset:]) }
