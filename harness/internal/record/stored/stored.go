// Package stored reads a result.json back, and refuses whatever is not one.
package stored

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/result"
)

// ErrFleet says that the data is a fleet's result, which Fleet reads.
var ErrFleet = errors.New("it is a fleet, and not the result of one run: name the runs under its nodes/")

// skipped passes over a value without building it.
type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }

// Result decodes a whole result.
func Result(data []byte) (*result.Result, error) {
	var file struct {
		result.Result
		Kind string `json:"kind"`
	}
	err := json.Unmarshal(data, &file)
	return validate(&file.Result, file.Kind, err)
}

// Brief leaves out a run's series, phases and events, which are nearly all of a
// long one's result. An analysis keeps its series: only they say which time it covers.
func Brief(data []byte) (*result.Result, error) {
	var file struct {
		result.Result
		Kind   string  `json:"kind"`
		Series skipped `json:"series"`
		Phases skipped `json:"phases"`
		Events skipped `json:"events"`
	}
	err := json.Unmarshal(data, &file)
	if err == nil && file.Run == nil {
		return Result(data)
	}
	return validate(&file.Result, file.Kind, err)
}

// Fleet decodes the result of a fleet.
func Fleet(data []byte) (*result.Fleet, error) {
	var f result.Fleet
	err := json.Unmarshal(data, &f)
	if _, err := validate(&result.Result{Version: f.Version, Verdict: f.Verdict}, "", err); err != nil {
		return nil, err
	}
	if len(f.Nodes) == 0 {
		return nil, errors.New("it is damaged: it lists no node")
	}
	seen := map[string]bool{}
	for _, n := range f.Nodes {
		lacksRun := n.Result != nil && n.Result.Run == nil
		if seen[n.Name] || !isVerdict(n.Verdict) || lacksRun {
			return nil, fmt.Errorf("it is damaged: node %q is listed twice, or lacks its verdict or its run", n.Name)
		}
		seen[n.Name] = true
		if n.Result == nil {
			continue
		}
		if _, err := validate(n.Result, "", nil); err != nil {
			return nil, fmt.Errorf("node %q: %w", n.Name, err)
		}
	}
	return &f, nil
}

// validate returns r if it is a usable result, given the error from decoding it. It
// looks at the version before that error: a newer result may not fit these types.
func validate(r *result.Result, kind string, err error) (*result.Result, error) {
	var syntax *json.SyntaxError
	switch {
	case errors.As(err, &syntax):
		return nil, fmt.Errorf("it is not whole JSON: %w", err)
	case kind == "fleet":
		return nil, ErrFleet
	case kind == "comparison" || kind == "history" || kind == "matrix":
		return nil, fmt.Errorf("it is a %s, and not the result of one run: name the runs themselves", kind)
	case r.Version > result.Version:
		return nil, fmt.Errorf("it has format version %d and this gpusoak reads up to %d: use a newer gpusoak",
			r.Version, result.Version)
	case r.Version < 1 || !isVerdict(r.Verdict):
		return nil, errors.New("it is not a gpusoak result: it lacks a version or a verdict")
	case err != nil:
		return nil, fmt.Errorf("it is damaged: %w", err)
	case slices.ContainsFunc(r.Findings, incomplete):
		return nil, errors.New("it is damaged: a finding lacks its check or its verdict")
	}
	return r, nil
}

func incomplete(f result.Finding) bool { return f.Check == "" || !isVerdict(f.Verdict) }

func isVerdict(v result.Verdict) bool {
	return v == result.Pass || v == result.Fail || v == result.Inconclusive
}
