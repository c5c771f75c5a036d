package logs

import "iter"

const chunkLen = 1 << 12

// A tickList grows without copying. A slice of a million ticks would, as
// it grew, hold its old and new arrays at once.
type tickList struct{ chunks [][]tick }

// add returns the new item's index.
func (c *tickList) add(item tick) int {
	if len(c.chunks) == 0 {
		c.chunks = append(c.chunks, nil)
	} else if len(c.chunks[len(c.chunks)-1]) == chunkLen {
		c.chunks = append(c.chunks, make([]tick, 0, chunkLen))
	}
	last := &c.chunks[len(c.chunks)-1]
	*last = append(*last, item)
	return c.len() - 1
}

func (c *tickList) len() int {
	if len(c.chunks) == 0 {
		return 0
	}
	return (len(c.chunks)-1)*chunkLen + len(c.chunks[len(c.chunks)-1])
}

func (c *tickList) at(i int) *tick { return &c.chunks[i/chunkLen][i%chunkLen] }

func (c *tickList) all() iter.Seq2[int, *tick] {
	return func(yield func(int, *tick) bool) {
		for i := range c.len() {
			if !yield(i, c.at(i)) {
				return
			}
		}
	}
}
