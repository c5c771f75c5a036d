// Package worker is the GPU process of known size and duty, and the probe that
// lists the GPUs a worker could use.
package worker

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"time"

	"github.com/gpusoak/gpusoak/workloads/internal/cuda"
)

const (
	// period is the mean length of a busy-and-idle cycle: a tenth of the
	// driver's sampling period, so that every sample sees the same duty.
	period = 20 * time.Millisecond
	// catchUp bounds how much lost busy time is made up for after a stall.
	catchUp = 5 * period
	// reportEvery bounds how much of a killed worker's busy time goes unreported.
	reportEvery = 500 * time.Millisecond

	// A limiter charges by the size of a launch, so a flat-out worker makes
	// many short launches of more blocks than the device holds at once.
	floodBlocksPerSM = 64
	floodThreads     = 128
	floodLaunches    = 16
	floodSpin        = 250 * time.Microsecond
)

// Order tells a worker what to be. It ends when its connection does.
type Order struct {
	GPU      string
	Bytes    int64
	Duty     int
	Flood    bool
	Seed     uint64
	Deadline time.Duration // it ends by itself after this long; zero is never
}

// Report is a worker's own truth. Its first asks for the order, and its second
// says that it holds its memory.
type Report struct {
	PID                   int
	Elapsed, Spun, Waited time.Duration
}

// Main is a worker process.
func Main(conn io.ReadWriter) error {
	if err := json.NewEncoder(conn).Encode(Report{PID: os.Getpid()}); err != nil {
		return err
	}
	var order Order
	if err := json.NewDecoder(conn).Decode(&order); err != nil {
		return fmt.Errorf("read the order: %w", err)
	}
	if order.Deadline > 0 {
		time.AfterFunc(order.Deadline, func() {
			fmt.Fprintln(os.Stderr, "the worker outlived its deadline")
			os.Exit(1)
		})
	}
	dismissed := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, conn) // any end of the connection means the same
		close(dismissed)
	}()
	gpu, err := hold(order)
	if err != nil {
		return err
	}
	if err := work(gpu, order, json.NewEncoder(conn), dismissed); err != nil {
		return err
	}
	return gpu.Close()
}

func hold(order Order) (*cuda.Context, error) {
	driver, err := cuda.Open()
	if err != nil {
		return nil, err
	}
	devices, err := driver.Devices()
	if err != nil {
		return nil, err
	}
	for _, device := range devices {
		if device.UUID == order.GPU {
			return driver.Hold(device, order.Bytes)
		}
	}
	return nil, fmt.Errorf("%s is not among the %d GPUs that CUDA shows here", order.GPU, len(devices))
}

func work(gpu *cuda.Context, order Order, reports *json.Encoder, dismissed <-chan struct{}) error {
	random := rand.New(rand.NewPCG(order.Seed, 0))
	truth := Report{PID: os.Getpid()}
	began, nextReport := time.Now(), time.Duration(0)
	var owed, accounted time.Duration
	for {
		if truth.Elapsed = time.Since(began); truth.Elapsed >= nextReport {
			if err := reports.Encode(truth); err != nil {
				return err
			}
			nextReport = truth.Elapsed + reportEvery
		}
		// Uneven cycles keep workers from falling into step with each other.
		cycleEnd := truth.Elapsed + period*3/4 + time.Duration(random.Int64N(int64(period/2)))
		owed = min(owed+(cycleEnd-accounted)*time.Duration(order.Duty)/100, catchUp)
		accounted = cycleEnd

		launched := time.Now()
		var spun time.Duration
		var err error
		switch {
		case order.Flood:
			spun, cycleEnd, err = floodLaunches*floodSpin, 0, burst(gpu, floodLaunches, gpu.Multiprocessors*floodBlocksPerSM, floodThreads, floodSpin)
		case owed > 0:
			spun, owed, err = owed, 0, burst(gpu, 1, 1, 32, owed)
		case order.Duty == 0:
			cycleEnd = nextReport
		}
		if err != nil {
			return err
		}
		if spun > 0 {
			truth.Spun += spun
			truth.Waited += time.Since(launched)
		}
		select {
		case <-dismissed:
			truth.Elapsed = time.Since(began)
			_ = reports.Encode(truth) // nobody may be listening, and the context is still to be closed
			return nil
		case <-time.After(cycleEnd - time.Since(began)):
		}
	}
}

func burst(gpu *cuda.Context, launches, blocks, threads int, spin time.Duration) error {
	for range launches {
		if err := gpu.Launch(blocks, threads, spin); err != nil {
			return err
		}
	}
	return gpu.Wait()
}
