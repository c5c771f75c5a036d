package program

import (
	"context"
	"errors"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/run/agentlog"
	"github.com/gpusoak/gpusoak/harness/internal/run/keeper"
	"github.com/gpusoak/gpusoak/scenarios"
	"github.com/gpusoak/gpusoak/workloads"
)

// WithEngine is the Text of a program that ended through no fault of its own, with the Docker engine.
const WithEngine = "ended as the Docker engine went down"

// inspectInterval is how often a container whose output has ended is asked for its state.
const inspectInterval = 200 * time.Millisecond

func imageOf(p scenarios.Program) workloads.Image {
	return workloads.Image{
		Ref:          p.Image,
		Command:      p.Command,
		Env:          Entries(p.Env),
		User:         p.User,
		TTY:          p.TTY,
		Mounts:       p.Mounts,
		CapAdd:       p.CapAdd,
		Network:      p.Network,
		PIDNamespace: p.PIDNamespace,
		StopSignal:   int(p.StopSignal),
	}
}

func (l Launcher) launchInContainer(
	ctx context.Context, log string, p scenarios.Program, limit int64,
) (*Running, error) {
	output, err := agentlog.Create(log, l.Secrets)
	if err != nil {
		return nil, err
	}
	written := &workloads.CauseFinder{}
	output.Tee = written
	image := imageOf(p)
	image.Output = output
	image.Memory = limit
	id, outputEnded, stop, err := l.Pool.Launch(ctx, image)
	if err != nil {
		output.Close()
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	state, _ := l.Pool.Inspect(ctx, id) // on failure the PID is zero, and awaitContainer finds out why
	ended := make(chan End, 1)
	go func() {
		defer close(ended)
		<-outputEnded
		output.Close()
		end := awaitContainer(ctx, l.Pool, id)
		end.Output = written.Quote()
		ended <- end
	}()
	control := containerControl{pool: l.Pool, id: id, firstPID: state.PID}
	return &Running{PID: state.PID, Container: id, Log: log, Control: control, Ended: ended, Stop: stop}, nil
}

// engine is the part of a workloads.Pool that says how a container is doing.
type engine interface {
	Inspect(ctx context.Context, name string) (workloads.Container, error)
	EngineStopping(ctx context.Context) bool
}

// awaitContainer returns how a container ended. It polls, because the output can
// end first: an engine with live-restore keeps its containers through a restart.
func awaitContainer(ctx context.Context, docker engine, id string) End {
	engineWasDown := false
	for {
		state, err := docker.Inspect(ctx, id)
		switch {
		case errors.Is(err, workloads.ErrNoContainer):
			return End{Text: "went away with its container"}
		case err != nil || state.PID != 0:
			engineWasDown = err != nil
			time.Sleep(inspectInterval)
		case !state.OOMKilled && (engineWasDown || docker.EngineStopping(ctx)):
			return End{Lost: true, Text: WithEngine}
		default:
			end := endOf(keeper.Exit{Code: state.ExitCode}, 0)
			end.OOM = state.OOMKilled
			return end
		}
	}
}
