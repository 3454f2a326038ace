package driver

import (
	"context"
	"math/bits"
)

// Ordinary host memory is copied through chunks of pinned memory, so that the host fills one while the device empties another.
const (
	chunkBytes = 1 << 20
	// A device's first chunks are smaller, each four times the last, so that a short program pins little memory.
	firstChunkBytes = 1 << 12
	// chunksInFlight is how many a stream may have queued before a further copy waits.
	chunksInFlight = 32
	// stagingAlign is where copies start in a chunk.
	stagingAlign = 64
)

// staging is a stream's share of the chunks. The stream's lock guards it.
type staging struct {
	chunk    *allocation // that is being filled, or nil
	used     int
	inFlight int // full chunks
}

// stage queues an upload or a download of host memory that is not pinned.
func (s *stream) stage(kind commandKind, host []byte, r region) {
	for done := 0; done < len(host); {
		s.mu.Lock()
		if !s.open() {
			s.mu.Unlock()
			return
		}
		if s.staging.chunk == nil {
			s.mu.Unlock()
			s.refuse(kind.String(), s.nextChunk(len(host)-done))
			continue
		}
		size := min(len(host)-done, s.staging.chunk.size-s.staging.used)
		s.stagePart(kind, host[done:][:size], r.slice(done, size))
		s.mu.Unlock()
		done += size
	}
}

func (s *stream) stagePart(kind commandKind, host []byte, r region) {
	between := region{s.staging.chunk, s.staging.used, len(host)}
	if kind == upload {
		copy(between.bytes(), host)
		s.send(&command{kind: upload, dst: r, src: between})
	} else if s.send(&command{kind: download, dst: between, src: r}) {
		s.afterQueued(soon, func() {
			if s.failure == nil {
				copy(host, between.bytes())
			}
		})
	}
	if s.staging.used += (len(host) + stagingAlign - 1) &^ (stagingAlign - 1); s.staging.used == s.staging.chunk.size {
		s.retireChunk()
	}
}

// retireChunk gives the stream's chunk back once the work that is queued has run.
func (s *stream) retireChunk() {
	chunk, d := s.staging.chunk, s.device
	if chunk == nil {
		return
	}
	s.staging = staging{inFlight: s.staging.inFlight + 1}
	s.afterQueued(soon, func() {
		s.staging.inFlight--
		d.keepChunk(chunk)
	})
}

func (d *Device) keepChunk(chunk *allocation) {
	d.mu.Lock()
	room := len(d.chunks) < 2*chunksInFlight
	if room {
		d.chunks = append(d.chunks, chunk)
	}
	d.mu.Unlock()
	if !room {
		chunk.block.endIdle()
	}
}

func (d *Device) takeChunk(wanted int) (*allocation, error) {
	d.mu.Lock()
	if last := len(d.chunks) - 1; last >= 0 {
		defer d.mu.Unlock()
		chunk := d.chunks[last]
		d.chunks = d.chunks[:last]
		return chunk, nil
	}
	size := min(max(firstChunkBytes, 4*d.newestChunk, 1<<bits.Len(uint(min(wanted, chunkBytes)-1))), chunkBytes)
	d.newestChunk = size
	d.mu.Unlock()
	return d.allocHost(size)
}

// nextChunk gets the stream a chunk for some bytes, or else waits for its oldest mark.
func (s *stream) nextChunk(wanted int) error {
	s.mu.Lock()
	if s.poll(); s.staging.inFlight >= chunksInFlight && len(s.marks) > 0 {
		oldest := s.marks[0]
		s.mu.Unlock()
		return oldest.wait(context.Background())
	}
	s.mu.Unlock()
	chunk, err := s.device.takeChunk(wanted)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.staging.chunk == nil && !s.closed.Load() {
		s.staging.chunk = chunk
	} else {
		s.device.keepChunk(chunk)
	}
	return nil
}
