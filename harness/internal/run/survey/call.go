package survey

import (
	"bytes"
	"encoding/binary"
	"math"
	"strings"
	"time"
	"unicode"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	// roomSize is that of a buffer which a struct points to. It holds a list of any of NVML's entries.
	roomSize = 1 << 20
	// longestText is the most of a text that is recorded.
	longestText = 96
)

// call is a function with its arguments, ready to be made any number of times.
type call struct {
	library          *library
	function         *function
	address, release uintptr
	args             []uintptr
	buffers          []buffer // for each argument; nil for a number
	rooms            []buffer
	// presets are written before each call, which may overwrite them.
	presets []preset
}

type preset struct{ place, value []byte }

// prepare gives nil, and the status to record, if the function is missing or one of its inputs cannot be had.
func (l *library) prepare(f *function, t task) (*call, record.CallStatus) {
	c := &call{library: l, function: f, address: l.address(f.Symbol)}
	if c.address == 0 {
		return nil, record.StatusNoSymbol
	}
	if f.Release != "" {
		c.release = l.address(f.Release)
	}
	for _, arg := range f.Args {
		if status := c.addArgument(arg, t); status != record.StatusSuccess {
			c.free()
			return nil, status
		}
	}
	return c, record.StatusSuccess
}

func (c *call) addArgument(arg argument, t task) record.CallStatus {
	if arg.Size == 0 {
		number := arg.Number
		if arg.Given != "" {
			value, status := c.library.value(arg.Given, t)
			if status != record.StatusSuccess {
				return status
			}
			number = binary.NativeEndian.Uint64(value)
		}
		c.args = append(c.args, uintptr(number))
		c.buffers = append(c.buffers, nil)
		return record.StatusSuccess
	}

	b := newBuffer(arg.Size)
	c.args = append(c.args, b.address())
	c.buffers = append(c.buffers, b)
	for _, in := range arg.Inputs {
		value, status := c.inputValue(in, t)
		if status != record.StatusSuccess {
			return status
		}
		c.presets = append(c.presets, preset{b[in.At:], value})
	}
	if arg.Fields != nil {
		for i := range arg.Fields.Count {
			binary.NativeEndian.PutUint32(b[i*arg.Fields.Stride:], uint32(i+1))
		}
	}
	return record.StatusSuccess
}

func (c *call) inputValue(in input, t task) ([]byte, record.CallStatus) {
	switch in.Given {
	case "":
		return binary.NativeEndian.AppendUint32(nil, in.Number), record.StatusSuccess
	case givenRoom:
		room := newBuffer(roomSize)
		c.rooms = append(c.rooms, room)
		return binary.NativeEndian.AppendUint64(nil, uint64(room.address())), record.StatusSuccess
	case givenPID:
		value, status := c.library.value(in.Given, t)
		return binary.NativeEndian.AppendUint32(nil, uint32(binary.NativeEndian.Uint64(value))), status
	}
	return c.library.value(in.Given, t)
}

func (c *call) free() {
	for _, b := range c.buffers {
		b.free()
	}
	for _, room := range c.rooms {
		room.free()
	}
}

// make calls the function, and then the one that undoes it.
func (c *call) make() (code int32, took time.Duration) {
	for _, p := range c.presets {
		copy(p.place, p.value)
	}
	began := time.Now()
	code = c.library.invoke(c.address, c.args...)
	if code == success && c.function.Release != "" {
		var made uintptr
		if len(c.buffers) > 0 && c.buffers[0] != nil {
			made = uintptr(binary.NativeEndian.Uint64(c.buffers[0]))
		}
		code = c.library.invoke(c.release, made)
	}
	return code, time.Since(began)
}

// outputs reads what the last call wrote.
func (c *call) outputs() (values []record.CallValue, fields []int) {
	for i, arg := range c.function.Args {
		for _, out := range arg.Outputs {
			raw := c.buffers[i][out.At : out.At+out.Size]
			switch {
			case out.Kind == record.TextValue:
				values = append(values, readText(out, raw, c.function.Private))
			case !c.function.Private:
				values = append(values, readNumber(out, raw))
			}
		}
		if arg.Fields != nil {
			fields = answeredFields(*arg.Fields, c.buffers[i])
		}
	}
	return values, fields
}

func readText(out output, raw []byte, private bool) record.CallValue {
	raw, _, _ = bytes.Cut(raw, []byte{0})
	text := strings.ToValidUTF8(string(raw[:min(len(raw), longestText)]), string(unicode.ReplacementChar))
	if private {
		text = strings.Map(disguise, text)
	}
	return record.CallValue{Name: out.Name, Kind: record.TextValue, Text: text}
}

func disguise(r rune) rune {
	if unicode.IsLetter(r) || unicode.IsDigit(r) {
		return 'x'
	}
	return r
}

func readNumber(out output, raw []byte) record.CallValue {
	// The processors that NVIDIA has drivers for are little-endian.
	var word [8]byte
	copy(word[:], raw)
	bits := binary.LittleEndian.Uint64(word[:])
	unused := 64 - 8*len(raw)
	value := record.CallValue{Name: out.Name, Kind: out.Kind, Number: float64(bits)}
	switch {
	case out.Signed:
		value.Number = float64(int64(bits<<unused) >> unused)
	case len(raw) >= 4 && bits == math.MaxUint64>>unused:
		value.Kind = record.UnavailableValue
		value.Number = 0
	}
	return value
}

func answeredFields(array fieldArray, b buffer) (ids []int) {
	for i := range array.Count {
		if binary.NativeEndian.Uint32(b[i*array.Stride+array.StatusAt:]) == success {
			ids = append(ids, i+1)
		}
	}
	return ids
}
