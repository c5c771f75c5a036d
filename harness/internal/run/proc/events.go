package proc

import (
	"encoding/binary"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// The numbers of the kernel's process events connector, from linux/connector.h and linux/cn_proc.h.
const (
	connectorID   = 1 // both the index and the value
	listenCommand = 1

	acknowledgement = 0
	forkEvent       = 1
	exitEvent       = 0x80000000

	// A message has netlink's header, then the connector's, then the event's kind, CPU and time.
	connectorHeaderSize = 20
	kindOffset          = unix.SizeofNlMsghdr + connectorHeaderSize
	dataOffset          = kindOffset + 16
	dataSize            = 16
)

// eventBufferSize holds some ten thousand events between two samples.
const eventBufferSize = 4 << 20

// ErrEventsLost says that events came faster than they were read.
var ErrEventsLost = errors.New("process events were lost")

// Event is the start of a process, or the end of one of its threads.
type Event struct {
	PID int
	// Parent is zero for an end.
	Parent int
	// Status is the wait status of an end. That of the last thread is the process's.
	Status int
	// OtherThread is set for the end of a thread that is not the process's first.
	OtherThread bool
}

// Events hears of every process that starts or ends on the node, however briefly it lives.
type Events struct {
	socket  int
	message [256]byte
}

// ListenForEvents works only in the node's own PID, user and network namespaces
// and, before Linux 6.6, only for root.
func ListenForEvents() (*Events, error) {
	if System.Namespace(os.Getpid()) != InitialNamespace {
		return nil, errors.New("process events name the node's PIDs, which cannot be seen from here")
	}
	socket, err := unix.Socket(
		unix.AF_NETLINK,
		unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC,
		unix.NETLINK_CONNECTOR,
	)
	if err != nil {
		return nil, err
	}
	e := &Events{socket: socket}
	if err := e.subscribe(); err != nil {
		unix.Close(socket)
		return nil, err
	}
	return e, nil
}

func (e *Events) subscribe() error {
	if unix.SetsockoptInt(e.socket, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, eventBufferSize) != nil {
		_ = unix.SetsockoptInt(e.socket, unix.SOL_SOCKET, unix.SO_RCVBUF, eventBufferSize) // the node may allow less
	}
	if err := unix.Bind(e.socket, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: connectorID}); err != nil {
		return err
	}
	if err := e.send(listenCommand); err != nil {
		return err
	}
	// The kernel has answered by now, unless it ignores this process.
	for {
		kind, data, err := e.receive()
		if err != nil {
			return err
		}
		if kind == acknowledgement && data[0] != 0 {
			return unix.Errno(data[0])
		}
		if kind == acknowledgement {
			return nil
		}
	}
}

func (e *Events) send(command uint32) error {
	request := struct {
		Netlink                     unix.NlMsghdr
		Index, Value, Sequence, Ack uint32
		Length, Flags               uint16
		Command                     uint32
	}{Index: connectorID, Value: connectorID, Length: 4, Command: command}
	request.Netlink = unix.NlMsghdr{Len: uint32(binary.Size(request)), Type: unix.NLMSG_DONE}
	message, err := binary.Append(nil, binary.NativeEndian, request)
	if err != nil {
		return err
	}
	return unix.Sendto(e.socket, message, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK})
}

func (e *Events) receive() (kind uint32, data [dataSize / 4]int, err error) {
	n, err := unix.Read(e.socket, e.message[:])
	if err != nil {
		return 0, data, err
	}
	if n < dataOffset+dataSize {
		return 0, data, errors.New("a process event is cut short")
	}
	for i := range data {
		data[i] = int(binary.NativeEndian.Uint32(e.message[dataOffset+4*i:]))
	}
	return binary.NativeEndian.Uint32(e.message[kindOffset:]), data, nil
}

// Drain visits the events since the last call, in order. It never waits.
func (e *Events) Drain(visit func(Event)) error {
	var lost error
	for {
		kind, data, err := e.receive()
		switch {
		case errors.Is(err, unix.EAGAIN):
			return lost
		case errors.Is(err, unix.ENOBUFS):
			lost = ErrEventsLost
		case err != nil:
			return err
		case kind == forkEvent:
			parent, thread, process := data[1], data[2], data[3]
			if thread == process {
				visit(Event{PID: process, Parent: parent})
			}
		case kind == exitEvent:
			thread, process, status := data[0], data[1], data[2]
			visit(Event{PID: process, Status: status, OtherThread: thread != process})
		}
	}
}

// Close tells the kernel that one listener fewer wants events.
func (e *Events) Close() {
	const ignoreCommand = 2
	_ = e.send(ignoreCommand) // at worst, the kernel goes on making events that nobody reads
	unix.Close(e.socket)
}
