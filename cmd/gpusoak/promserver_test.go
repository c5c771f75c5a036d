package main_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/klauspost/compress/snappy"
	"google.golang.org/protobuf/encoding/protowire"
)

// promServer is a real Prometheus on loopback that scrapes nothing. Its history is written to it.
type promServer struct {
	cmd *exec.Cmd
	// address is its host and port.
	address string
}

// startPrometheus keeps the server's files in dir. It takes old samples in any order of series.
func startPrometheus(dir, address string, flags ...string) (*promServer, error) {
	config := filepath.Join(dir, "prometheus.yml")
	if err := os.WriteFile(config, nil, 0o644); err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command("prometheus", append(flags,
		"--config.file", config, "--storage.tsdb.path", filepath.Join(dir, "data"),
		"--web.listen-address", address, "--web.enable-remote-write-receiver",
		"--storage.tsdb.min-block-duration", "100d", "--storage.tsdb.max-block-duration", "100d",
		"--storage.tsdb.retention.time", "1y")...)
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	server := &promServer{cmd: cmd, address: address}
	var said []byte
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		said, _ = os.ReadFile(log.Name())
		if bytes.Contains(said, []byte("Server is ready")) {
			return server, nil
		}
		if bytes.Contains(bytes.ToLower(said), []byte("level=error")) {
			break
		}
	}
	server.stop()
	return nil, fmt.Errorf("prometheus did not start: %s", said)
}

func (s *promServer) url() string { return "http://" + s.address }

func (s *promServer) stop() {
	_ = s.cmd.Process.Kill() // it may have ended
	_ = s.cmd.Wait()
}

type promLabels map[string]string

func (l promLabels) with(name, value string) promLabels {
	more := maps.Clone(l)
	more[name] = value
	return more
}

// promSeries has a value at each step from a start. NaN is no sample.
type promSeries struct {
	labels promLabels
	start  time.Time
	step   time.Duration
	values []float64
}

// write stores series by the remote-write protocol, whose few fields are numbered here as in its prompb.
func (s *promServer) write(all ...promSeries) error {
	var request []byte
	for _, series := range all {
		request = appendField(request, 1, series.encode())
	}
	body := bytes.NewReader(snappy.Encode(nil, request))
	response, err := http.Post(s.url()+"/api/v1/write", "application/x-protobuf", body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	said, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusNoContent {
		return errors.New(response.Status + ": " + string(said))
	}
	return err
}

func (s promSeries) encode() (message []byte) {
	for _, name := range slices.Sorted(maps.Keys(s.labels)) {
		label := appendField(appendField(nil, 1, []byte(name)), 2, []byte(s.labels[name]))
		message = appendField(message, 1, label)
	}
	var sample []byte
	for i, value := range s.values {
		if math.IsNaN(value) {
			continue
		}
		sample = protowire.AppendTag(sample[:0], 1, protowire.Fixed64Type)
		sample = protowire.AppendFixed64(sample, math.Float64bits(value))
		sample = protowire.AppendTag(sample, 2, protowire.VarintType)
		sample = protowire.AppendVarint(sample, uint64(s.start.Add(time.Duration(i)*s.step).UnixMilli()))
		message = appendField(message, 2, sample)
	}
	return message
}

func appendField(message []byte, number protowire.Number, content []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, number, protowire.BytesType), content)
}
