package server

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/gpusoak/gpusoak/workloads/sim/internal/model"
)

// The layouts are those of struct request and struct reply in link.h.
const (
	opBytes      = 24
	requestBytes = opBytes + 4*8
	maxTextBytes = 4096
)

// Both ends are on one machine.
var order = binary.NativeEndian

type request struct {
	op   string
	arg  [3]uint64
	text string
}

// status is a return code of NVML or of CUDA; 0 is success in both.
type status int32

type reply struct {
	status status
	effect model.Effect
	value  uint64 // for the library's own use
	data   record // copied to the caller's buffer as it is
}

func readRequest(r io.Reader) (request, error) {
	var head [requestBytes]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return request{}, err
	}
	req := request{op: string(bytes.TrimRight(head[:opBytes], "\x00"))}
	for i := range req.arg {
		req.arg[i] = order.Uint64(head[opBytes+8*i:])
	}
	size := order.Uint64(head[requestBytes-8:])
	if size > maxTextBytes {
		return request{}, errors.New("request text is too long")
	}
	text := make([]byte, size)
	_, err := io.ReadFull(r, text)
	req.text = string(text)
	return req, err
}

func (r reply) encode() []byte {
	head := make(record, 0, 24+len(r.data)).u32(uint32(r.status), uint32(r.effect)).u64(r.value, uint64(len(r.data)))
	return append(head, r.data...)
}

// record builds a C structure field by field. Padding is the caller's to add.
type record []byte

func (r record) u32(values ...uint32) record {
	for _, v := range values {
		r = order.AppendUint32(r, v)
	}
	return r
}

func (r record) u64(values ...uint64) record {
	for _, v := range values {
		r = order.AppendUint64(r, v)
	}
	return r
}

// chars appends a char array of the given size, cutting text to leave room for its NUL.
func (r record) chars(text string, size int) record {
	field := make([]byte, size)
	copy(field[:max(0, size-1)], text)
	return append(r, field...)
}

func number(n int) reply { return reply{data: record{}.u32(uint32(n))} }
