package server

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/gpusoak/gpusoak/workloads/sim/internal/model"
)

// The layouts are those of struct request and struct reply in connection.h.
const (
	opBytes      = 24
	requestBytes = opBytes + 4*8
	replyBytes   = 24
	maxTextBytes = 4096
)

// The library and the server run on one machine, so they share its byte order.
var byteOrder = binary.NativeEndian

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
	value  uint64  // for the library's own use
	data   cStruct // copied to the caller's buffer as it is
}

func readRequest(r io.Reader) (request, error) {
	var head [requestBytes]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return request{}, err
	}
	req := request{op: string(bytes.TrimRight(head[:opBytes], "\x00"))}
	for i := range req.arg {
		req.arg[i] = byteOrder.Uint64(head[opBytes+8*i:])
	}
	size := byteOrder.Uint64(head[requestBytes-8:])
	if size > maxTextBytes {
		return request{}, errors.New("request text is too long")
	}
	text := make([]byte, size)
	_, err := io.ReadFull(r, text)
	req.text = string(text)
	return req, err
}

func (r reply) encode() []byte {
	head := make(cStruct, 0, replyBytes+len(r.data))
	head = head.u32(uint32(r.status), uint32(r.effect))
	head = head.u64(r.value, uint64(len(r.data)))
	return append(head, r.data...)
}

// cStruct builds a C structure field by field. Padding is the caller's to add.
type cStruct []byte

func (r cStruct) u32(values ...uint32) cStruct {
	for _, v := range values {
		r = byteOrder.AppendUint32(r, v)
	}
	return r
}

func (r cStruct) u64(values ...uint64) cStruct {
	for _, v := range values {
		r = byteOrder.AppendUint64(r, v)
	}
	return r
}

// chars appends a char array of the given size, cutting text to leave room for its NUL.
func (r cStruct) chars(text string, size int) cStruct {
	field := make([]byte, size)
	copy(field[:max(0, size-1)], text)
	return append(r, field...)
}

// number is a reply whose data is one unsigned int.
func number(n int) reply { return reply{data: cStruct{}.u32(uint32(n))} }
