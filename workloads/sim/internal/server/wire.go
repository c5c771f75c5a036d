package server

import (
	"bytes"
	"errors"
	"io"

	"github.com/gpusoak/gpusoak/workloads/sim/internal/cstruct"
	"github.com/gpusoak/gpusoak/workloads/sim/internal/model"
)

// The layouts are those of struct request and struct reply in connection.h.
const (
	opBytes      = 64
	maxArgs      = 6
	requestBytes = opBytes + maxArgs*8 + 8
	maxTextBytes = 4096
)

type request struct {
	op   string
	arg  [maxArgs]uint64
	text string
}

// status is a return code of NVML or of CUDA; 0 is success in both.
type status int32

// step is what a message tells the library to do. Any number of others come before the last of a call.
type step uint32

const (
	finish     step = iota
	readBytes       // send the bytes at an address
	readText        // send the text at an address, padded with NULs
	writeBytes      // put the data at an address
	// finishUnmodelled also tells the library that it need not forward this function again.
	finishUnmodelled
)

type reply struct {
	step   step
	status status
	effect model.Effect
	value  uint64        // an address, or something for the library's own use
	size   int           // of what is to be read
	data   cstruct.Bytes // copied to the caller as it is
}

func readRequest(r io.Reader) (request, error) {
	head := cstruct.Zeros(requestBytes)
	if _, err := io.ReadFull(r, head); err != nil {
		return request{}, err
	}
	req := request{op: untilNUL(head[:opBytes])}
	for i := range req.arg {
		req.arg[i] = head.U64At(opBytes + 8*i)
	}
	size := head.U64At(requestBytes - 8)
	if size > maxTextBytes {
		return request{}, errors.New("request text is too long")
	}
	text := make([]byte, size)
	_, err := io.ReadFull(r, text)
	req.text = string(text)
	return req, err
}

func untilNUL(field []byte) string {
	text, _, _ := bytes.Cut(field, []byte{0})
	return string(text)
}

// appendTo adds the reply to those that are still to be sent.
func (r reply) appendTo(pending cstruct.Bytes) cstruct.Bytes {
	pending = pending.U32(uint32(r.step), uint32(r.status), uint32(r.effect), 0)
	pending = pending.U64(r.value, uint64(r.size+len(r.data)))
	return append(pending, r.data...)
}

// number is a reply whose data is one unsigned int.
func number(n int) reply { return reply{data: cstruct.U32(uint32(n))} }
