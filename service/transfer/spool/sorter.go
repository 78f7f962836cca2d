package spool

import (
	"bufio"
	"bytes"
	"container/heap"
	"encoding/binary"
	"errors"
	"io"
	"iter"
	"slices"
)

// Sorter sorts any number of records, each under 64 KiB, by their bytes. It
// sorts what fits in memory at a time, spools those runs, and merges them.
type Sorter struct {
	memory int
	// arena holds the present run's records, each after its length, and starts says where.
	arena  []byte
	starts []uint32
	// file holds the finished runs, and ends says where each stops.
	file *File
	ends []int64
}

// lengthBytes is the size of the length before each record.
const lengthBytes = 2

// NewSorter returns a Sorter that holds about that many bytes in memory.
func NewSorter(memory int) *Sorter {
	return &Sorter{memory: memory, arena: make([]byte, 0, memory)}
}

// Add takes a copy of record.
func (s *Sorter) Add(record []byte) error {
	if len(s.arena)+lengthBytes+len(record) > s.memory {
		if err := s.spill(); err != nil {
			return err
		}
	}
	s.starts = append(s.starts, uint32(len(s.arena)))
	s.arena = append(binary.BigEndian.AppendUint16(s.arena, uint16(len(record))), record...)
	return nil
}

// framed is the record at start, with its length before it.
func (s *Sorter) framed(start uint32) []byte {
	rest := s.arena[start:]
	return rest[:lengthBytes+int(binary.BigEndian.Uint16(rest))]
}

func (s *Sorter) spill() (err error) {
	if s.file == nil {
		if s.file, err = New(); err != nil {
			return err
		}
	}
	slices.SortFunc(s.starts, func(a, b uint32) int {
		return bytes.Compare(s.framed(a)[lengthBytes:], s.framed(b)[lengthBytes:])
	})
	for _, start := range s.starts {
		if _, err := s.file.Write(s.framed(start)); err != nil {
			return err
		}
	}
	s.arena, s.starts, s.ends = s.arena[:0], s.starts[:0], append(s.ends, s.file.size)
	return nil
}

// Sorted yields the records in order, each valid until the next. It may be
// used again, but Add may not.
func (s *Sorter) Sorted() iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		runs, err := s.openRuns()
		for err == nil && len(runs) > 0 {
			if !yield(runs[0].record, nil) {
				return
			}
			if err = runs[0].next(); errors.Is(err, io.EOF) {
				heap.Pop(&runs)
				err = nil
			} else {
				heap.Fix(&runs, 0)
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

func (s *Sorter) openRuns() (runHeap, error) {
	if len(s.starts) > 0 {
		if err := s.spill(); err != nil {
			return nil, err
		}
	}
	s.arena, s.starts = nil, nil
	if s.file == nil {
		return nil, nil
	}
	all, err := s.file.Reader()
	if err != nil {
		return nil, err
	}
	var (
		runs  runHeap
		start int64
	)
	for _, end := range s.ends {
		// The runs share the memory, however many they are.
		r := &run{rest: bufio.NewReaderSize(io.NewSectionReader(all, start, end-start), min(s.memory/len(s.ends), 64<<10))}
		if err := r.next(); err != nil {
			return nil, err
		}
		heap.Push(&runs, r)
		start = end
	}
	return runs, nil
}

// Close frees the space.
func (s *Sorter) Close() {
	if s.file != nil {
		s.file.Close()
	}
}

// run is a sorted run's first record that has not been yielded, and the rest.
type run struct {
	record []byte
	rest   *bufio.Reader
	length [lengthBytes]byte
}

func (r *run) next() error {
	if _, err := io.ReadFull(r.rest, r.length[:]); err != nil {
		return err
	}
	n := int(binary.BigEndian.Uint16(r.length[:]))
	r.record = slices.Grow(r.record[:0], n)[:n]
	_, err := io.ReadFull(r.rest, r.record)
	return err
}

type runHeap []*run

func (h runHeap) Len() int           { return len(h) }
func (h runHeap) Less(i, j int) bool { return bytes.Compare(h[i].record, h[j].record) < 0 }
func (h runHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *runHeap) Push(r any)        { *h = append(*h, r.(*run)) }

func (h *runHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
