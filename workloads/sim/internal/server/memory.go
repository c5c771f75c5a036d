package server

import (
	"io"
	"net"
	"sync"

	"github.com/gpusoak/gpusoak/workloads/sim/internal/cstruct"
)

// longestText is the most that is read of a text argument, such as a UUID. The library has the same bound.
const longestText = 128

// remoteMemory reaches a caller's memory through its library, during a call.
type remoteMemory struct {
	conn *net.UnixConn
	// nodeLock is held during a call, but not while waiting for the caller, which may have been stopped.
	nodeLock *sync.Mutex
	pending  cstruct.Bytes // writes, which go out with the next message
}

func (m *remoteMemory) Write(address uint64, data cstruct.Bytes) {
	if len(data) > 0 {
		m.pending = reply{step: writeBytes, value: address, data: data}.appendTo(m.pending)
	}
}

func (m *remoteMemory) Read(address uint64, size int) cstruct.Bytes {
	return m.ask(reply{step: readBytes, value: address, size: size})
}

func (m *remoteMemory) ReadText(address uint64) string {
	return untilNUL(m.ask(reply{step: readText, value: address, size: longestText}))
}

// ask gives zeros if the caller has gone. It then hangs up, so that the call's end is not sent either.
func (m *remoteMemory) ask(question reply) cstruct.Bytes {
	m.nodeLock.Unlock()
	defer m.nodeLock.Lock()
	data := cstruct.Zeros(question.size)
	err := m.send(question)
	if err == nil {
		_, err = io.ReadFull(m.conn, data)
	}
	if err != nil {
		_ = m.conn.Close()
	}
	return data
}

// send sends the pending writes, and then the message.
func (m *remoteMemory) send(message reply) error {
	m.pending = message.appendTo(m.pending)
	_, err := m.conn.Write(m.pending)
	m.pending = m.pending[:0]
	return err
}
