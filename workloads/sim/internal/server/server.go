// Package server answers the simulated libraries' calls over a Unix socket. It
// identifies the caller, and answers CUDA's calls from package model. Those of
// NVML go to package nvmlapi.
package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gpusoak/gpusoak/workloads/sim/internal/model"
	"github.com/gpusoak/gpusoak/workloads/sim/internal/nvmlapi"
)

// acceptRetry is the pause after a failed accept, which means no descriptor is free.
const acceptRetry = 10 * time.Millisecond

// Server serves one node.
type Server struct {
	path     string
	listener *net.UnixListener
	stop     context.CancelFunc
	running  sync.WaitGroup

	unmodelled func(pid int, function string)

	mu   sync.Mutex
	node *model.Node
}

// session is one library in one process.
type session struct {
	node    *model.Node
	process model.Process
	nvml    nvmlapi.Client
	cuda    []cudaDevice // by CUDA ordinal; nil before cuInit
}

// Listen serves node at path, to every user who can reach it. Unmodelled may be nil.
// It is told of a process's first call of each function that is not modelled, while the process waits.
func Listen(path string, node *model.Node, unmodelled func(pid int, function string)) (*Server, error) {
	listener, err := bind(path)
	if err != nil {
		return nil, fmt.Errorf("listen at %s: %w", path, err)
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{path: path, listener: listener, stop: stop, node: node, unmodelled: unmodelled}
	if err := os.Chmod(path, 0o666); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.running.Go(func() { s.accept(ctx) })
	return s, nil
}

func bind(path string) (*net.UnixListener, error) {
	// A socket address holds 108 bytes; a deeper directory is reached through a descriptor.
	if len(path) >= 108 {
		dir, err := os.Open(filepath.Dir(path))
		if err != nil {
			return nil, err
		}
		defer dir.Close()
		path = fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path))
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	return listener, nil
}

// Close drops every caller and removes the socket. It may be called again.
func (s *Server) Close() error {
	s.stop()
	if err := s.listener.Close(); errors.Is(err, net.ErrClosed) {
		return nil
	}
	s.running.Wait()
	if err := os.Remove(s.path); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

func (s *Server) accept(ctx context.Context) {
	for ctx.Err() == nil {
		conn, err := s.listener.AcceptUnix()
		if err != nil {
			time.Sleep(acceptRetry)
			continue
		}
		s.running.Go(func() { s.serve(ctx, conn) })
	}
}

func (s *Server) serve(ctx context.Context, conn *net.UnixConn) {
	hangUp := func() { _ = conn.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()

	hello, err := readRequest(conn)
	if err != nil || hello.op != "hello" {
		return
	}
	process, err := identify(conn, hello)
	if err != nil {
		return
	}
	defer afterExit(process.HostPID, hangUp)()

	memory := &remoteMemory{conn: conn, nodeLock: &s.mu}
	caller := &session{node: s.node, process: process}
	caller.nvml = nvmlapi.Client{
		Node:        s.node,
		Process:     process,
		Connected:   time.Now(),
		Memory:      memory,
		FirstHandle: hello.arg[2],
	}
	s.withNode(func() { s.node.Connect(process) })
	defer s.withNode(caller.abandon)
	var answer reply // the first, to the hello, is empty
	for {
		if err := memory.send(answer); err != nil {
			return
		}
		req, err := readRequest(conn)
		if err != nil {
			return
		}
		s.withNode(func() { answer = caller.answer(req) })
		if answer.step == finishUnmodelled && s.unmodelled != nil {
			s.unmodelled(int(process.HostPID), req.op)
		}
	}
}

// withNode locks the node, advances it to the present, and runs f.
func (s *Server) withNode(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.node.Advance(time.Now())
	f()
}

func (s *session) answer(req request) reply {
	switch {
	case req.op == "cuda.version":
		return number(s.node.Profile.CUDA)
	case strings.HasPrefix(req.op, "cuda."):
		return s.answerCUDA(req)
	}
	result := s.nvml.Call(req.op, req.arg[:])
	answer := reply{status: status(result.Status), effect: result.Effect}
	if result.Unmodelled {
		answer.step = finishUnmodelled
	}
	return answer
}
