package wire

import (
	"encoding/binary"
	"slices"

	"github.com/datastax/go-cassandra-native-protocol/crc"

	"github.com/cassd/cassd/internal/failure"
)

// A segment is a header, its CRC24, a payload and its CRC32, all little-endian. The header packs the payload's length,
// then on a compressed connection its expanded length (zero if it was left as it is), then the self-contained bit.
const (
	lengthBits      = 17
	maxSegmentBytes = 1<<lengthBits - 1
	crc24Bytes      = 3
	crc32Bytes      = 4
)

// segmentLayout returns the size of a segment's header, and its self-contained bit.
func segmentLayout(c Compression) (size int, selfContained uint64) {
	if c == LZ4 {
		return 5, 1 << (2 * lengthBits)
	}
	return 3, 1 << lengthBits
}

// segmentReader reads the payloads of segments as one stream of frames.
type segmentReader struct {
	input       window
	compression Compression
	expanded    []byte
	unread      []byte
}

func (s *segmentReader) Read(p []byte) (n int, err error) {
	for len(s.unread) == 0 {
		s.unread, err = s.next()
		if err != nil {
			return 0, err
		}
	}
	n = copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *segmentReader) next() ([]byte, error) {
	size, selfContained := segmentLayout(s.compression)
	b, err := s.input.take(size + crc24Bytes)
	if err != nil {
		return nil, err
	}
	header := littleEndian(b[:size])
	if uint64(crc.ChecksumKoopman(header, size)) != littleEndian(b[size:]) {
		return nil, failure.Protocolf("CRC mismatch in the header of a segment")
	}
	length := int(header & maxSegmentBytes)
	if b, err = s.input.take(length + crc32Bytes); err != nil {
		return nil, err
	}
	payload := b[:length]
	if crc.ChecksumIEEE(payload) != binary.LittleEndian.Uint32(b[length:]) {
		return nil, failure.Protocolf("CRC mismatch in the payload of a segment")
	}
	if expanded := int(header >> lengthBits & maxSegmentBytes); s.compression == LZ4 && expanded > 0 {
		s.expanded = slices.Grow(s.expanded[:0], expanded)[:expanded]
		if err := expandLZ4(s.expanded, payload); err != nil {
			return nil, err
		}
		payload = s.expanded
	}
	if header&selfContained != 0 && wholeFrames(payload) != len(payload) {
		return nil, failure.Protocolf("A self-contained segment ends in the middle of a frame")
	}
	return payload, nil
}

// wholeFrames returns the length of the longest prefix of b that is made of whole frames.
func wholeFrames(b []byte) int {
	end := 0
	for len(b)-end >= headerBytes {
		size := frameSize(b[end:])
		if size > len(b)-end {
			break
		}
		end += size
	}
	return end
}

// appendSegments packs frames into as few segments as hold them, and splits a frame that fits in none.
func appendSegments(dst, frames []byte, c Compression) (_ []byte, err error) {
	for len(frames) > 0 {
		size := wholeFrames(frames[:min(len(frames), maxSegmentBytes)])
		selfContained := size > 0
		if !selfContained {
			size = frameSize(frames)
		}
		for payload := range slices.Chunk(frames[:size], maxSegmentBytes) {
			if dst, err = appendSegment(dst, payload, selfContained, c); err != nil {
				return nil, err
			}
		}
		frames = frames[size:]
	}
	return dst, nil
}

func appendSegment(dst, payload []byte, isSelfContained bool, c Compression) (_ []byte, err error) {
	size, selfContained := segmentLayout(c)
	start := len(dst)
	dst = append(dst, make([]byte, size+crc24Bytes)...)
	body := len(dst)
	if c == LZ4 && len(payload) >= minCompressedBytes {
		if dst, err = appendLZ4(dst, payload); err != nil {
			return nil, err
		}
	}
	header := uint64(len(payload))
	if compressed := len(dst) - body; compressed > 0 && compressed < len(payload) {
		header = header<<lengthBits | uint64(compressed)
	} else {
		dst = append(dst[:body], payload...)
	}
	if isSelfContained {
		header |= selfContained
	}
	header |= uint64(crc.ChecksumKoopman(header, size)) << (8 * size)
	for i := start; i < body; i++ {
		dst[i], header = byte(header), header>>8
	}
	return binary.LittleEndian.AppendUint32(dst, crc.ChecksumIEEE(dst[body:])), nil
}

func littleEndian(b []byte) uint64 {
	var padded [8]byte
	copy(padded[:], b)
	return binary.LittleEndian.Uint64(padded[:])
}
