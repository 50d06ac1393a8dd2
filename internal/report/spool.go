package report

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"maps"
	"math"
	"os"
	"slices"
)

// spool sorts samples by family and series in a temporary file. It holds in
// memory a fixed number of points, and the series of one cell.
type spool struct {
	file   *os.File
	writer *bufio.Writer
	size   int64

	live    map[string][]*track // by family
	byName  map[string]*track
	held    int               // points in memory
	retired map[string][]span // by family: its tracks in each earlier cell
	buffer  []byte
}

type point struct {
	unixMilli int64
	value     float64
}

const (
	pointBytes     = 16
	mostHeldPoints = 1 << 20
)

type span struct{ Offset, Size int64 }

// track is one series.
type track struct {
	Labels  string
	Spilled []span
	points  []point
}

func newSpool() (*spool, error) {
	file, err := os.CreateTemp("", "cellmeter-samples")
	if err != nil {
		return nil, err
	}
	// Without a name, it goes with the process however that ends.
	_ = os.Remove(file.Name())
	return &spool{
		file: file, writer: bufio.NewWriterSize(file, 256<<10),
		live: map[string][]*track{}, byName: map[string]*track{}, retired: map[string][]span{},
	}, nil
}

func (s *spool) close() { s.file.Close() }

func (s *spool) track(family, labels string) *track {
	t := s.byName[family+labels]
	if t == nil {
		t = &track{Labels: labels}
		s.byName[family+labels], s.live[family] = t, append(s.live[family], t)
	}
	return t
}

// add appends a point. Times must rise, so a later reading in the same millisecond replaces the earlier.
func (s *spool) add(t *track, p point) {
	if last := len(t.points) - 1; last < 0 || t.points[last].unixMilli < p.unixMilli {
		t.points = append(t.points, p)
		s.held++
	} else if t.points[last].unixMilli == p.unixMilli {
		t.points[last] = p
	}
}

func (s *spool) spillIfFull() error {
	if s.held < mostHeldPoints {
		return nil
	}
	return s.spill(1) // add compares with each track's last point
}

func (s *spool) spill(keep int) error {
	s.held = 0
	for _, t := range s.byName {
		n := len(t.points) - keep
		if n <= 0 {
			continue
		}
		s.buffer = s.buffer[:0]
		for _, p := range t.points[:n] {
			s.buffer = binary.NativeEndian.AppendUint64(binary.NativeEndian.AppendUint64(s.buffer, uint64(p.unixMilli)), math.Float64bits(p.value))
		}
		t.Spilled, t.points = append(t.Spilled, s.write(s.buffer)), slices.Clone(t.points[n:])
	}
	return s.writer.Flush()
}

// retire moves the live tracks to the file. They get no more points.
func (s *spool) retire() error {
	if err := s.spill(0); err != nil {
		return err
	}
	for family, tracks := range s.live {
		index, err := json.Marshal(tracks)
		if err != nil {
			return err
		}
		s.retired[family] = append(s.retired[family], s.write(index))
	}
	clear(s.live)
	clear(s.byName)
	return s.writer.Flush()
}

// write leaves its error to the next flush.
func (s *spool) write(content []byte) span {
	_, _ = s.writer.Write(content)
	written := span{s.size, int64(len(content))}
	s.size += written.Size
	return written
}

func (s *spool) read(at span) ([]byte, error) {
	s.buffer = slices.Grow(s.buffer[:0], int(at.Size))[:at.Size]
	_, err := s.file.ReadAt(s.buffer, at.Offset)
	return s.buffer, err
}

func (s *spool) families() []string { return slices.Sorted(maps.Keys(s.retired)) }

// each visits the retired points of a family, series by series and oldest first.
func (s *spool) each(family string, visit func(labels string, p point) error) error {
	for _, at := range s.retired[family] {
		var tracks []track
		if index, err := s.read(at); err != nil {
			return err
		} else if err := json.Unmarshal(index, &tracks); err != nil {
			return err
		}
		for _, t := range tracks {
			if err := s.eachPoint(t, visit); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *spool) eachPoint(t track, visit func(labels string, p point) error) error {
	for _, at := range t.Spilled {
		points, err := s.read(at)
		for ; err == nil && len(points) > 0; points = points[pointBytes:] {
			err = visit(t.Labels, point{int64(binary.NativeEndian.Uint64(points)), math.Float64frombits(binary.NativeEndian.Uint64(points[8:]))})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
