// Package worker is the GPU process of known size and duty, and the probe that
// lists the GPUs a worker could use. A worker calls CUDA's driver API with a small
// PTX kernel, so a node needs no toolkit. It has a deadline of its own, and also
// ends when its connection closes.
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
	// askEvery spaces a paced worker's questions about free memory. Most churned workers end before the first.
	askEvery = 2 * time.Second

	// A compute limiter charges by the blocks of a launch, so a flooding worker makes many short
	// launches that fill the device. Every GPU since Maxwell runs this many blocks of this size on a
	// multiprocessor at once. More would run in waves, and be busy for a multiple of the time spun.
	floodBlocksPerSM = 16
	floodThreads     = 64
	floodLaunches    = 64
	floodSpin        = 250 * time.Microsecond

	// warpThreads is the size of a paced worker's kernel: one warp counts as a busy GPU.
	warpThreads = 32
)

// Order tells a worker what to do, which it does until its connection ends. The
// fields are those of workloads.Worker.
type Order struct {
	GPU      string
	Bytes    int64
	Duty     int
	Flood    bool
	Seed     uint64
	Deadline time.Duration // it ends by itself after this long; zero is never
}

// Report is what a worker says of itself. The first asks for the order, the
// second says that it holds its memory, and the rest give its busy time.
type Report struct {
	PID int // in its own namespace
	// Since it had its memory: the time that passed, that its kernels were told
	// to spin, and that it waited for them.
	Elapsed, Spun, Waited time.Duration
	// Failure is set in a last report that has nothing else, and says why the worker is about to exit.
	Failure string
}

// Main is the main function of a worker process.
func Main(conn io.ReadWriter) error {
	err := serve(conn)
	if err != nil {
		// On standard error it would have to be told from what a preloaded library prints.
		_ = json.NewEncoder(conn).Encode(Report{Failure: err.Error()}) // nobody may be listening
	}
	return err
}

func serve(conn io.ReadWriter) error {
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
	stop := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, conn) // EOF and an error both mean stop
		close(stop)
	}()
	gpu, err := openGPU(order)
	if err != nil {
		return err
	}
	if err := work(gpu, order, json.NewEncoder(conn), stop); err != nil {
		return err
	}
	return gpu.Close()
}

// openGPU makes a context on the ordered GPU, with the ordered memory allocated.
func openGPU(order Order) (*cuda.Context, error) {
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
			return driver.NewContext(device, order.Bytes)
		}
	}
	return nil, fmt.Errorf("%s is not among the %d GPUs that CUDA shows here", order.GPU, len(devices))
}

// work keeps the GPU busy and sends reports until stop is closed.
func work(gpu *cuda.Context, order Order, reports *json.Encoder, stop <-chan struct{}) error {
	random := rand.New(rand.NewPCG(order.Seed, 0))
	report := Report{PID: os.Getpid()}
	began := time.Now()
	var (
		// These three are counted from began.
		nextReport   time.Duration
		lastCycleEnd time.Duration
		nextAsk      = askEvery
		// owed is the busy time that the duty asks for and that has not been launched.
		owed time.Duration
	)
	for {
		report.Elapsed = time.Since(began)
		if report.Elapsed >= nextReport {
			if err := reports.Encode(report); err != nil {
				return err
			}
			nextReport = report.Elapsed + reportEvery
		}
		if report.Elapsed >= nextAsk && !order.Flood {
			gpu.AskForFreeMemory()
			nextAsk = report.Elapsed + askEvery
		}
		// Uneven cycles keep workers from falling into step with each other.
		cycleEnd := report.Elapsed + period*3/4 + time.Duration(random.Int64N(int64(period/2)))
		busyShare := (cycleEnd - lastCycleEnd) * time.Duration(order.Duty) / 100
		owed = min(owed+busyShare, catchUp)
		lastCycleEnd = cycleEnd

		launched := time.Now()
		var spun time.Duration
		var err error
		switch {
		case order.Flood:
			err = launchAndWait(gpu, floodLaunches, gpu.Multiprocessors*floodBlocksPerSM, floodThreads, floodSpin)
			spun = floodLaunches * floodSpin
			cycleEnd = 0 // it never rests
		case owed > 0:
			err = launchAndWait(gpu, 1, 1, warpThreads, owed)
			spun = owed
			owed = 0
		case order.Duty == 0:
			cycleEnd = nextReport // it wakes only to report
		}
		if err != nil {
			return err
		}
		if spun > 0 {
			report.Spun += spun
			report.Waited += time.Since(launched)
		}
		select {
		case <-stop:
			report.Elapsed = time.Since(began)
			_ = reports.Encode(report) // nobody may be listening, and the context must be closed either way
			return nil
		case <-time.After(cycleEnd - time.Since(began)):
		}
	}
}

func launchAndWait(gpu *cuda.Context, launches, blocks, threads int, spin time.Duration) error {
	for range launches {
		if err := gpu.Launch(blocks, threads, spin); err != nil {
			return err
		}
	}
	return gpu.Wait()
}
