package atlas

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"time"
)

// DefaultMaxBytes is the default of Atlas's atlas.notification.message.max.length.bytes.
const DefaultMaxBytes = 1_000_000

const (
	// wrapperBytes is the room that Atlas leaves for the fields around a payload.
	wrapperBytes  = 512
	formatVersion = "1.0.0"
	uncompressed  = "NONE"
	gzipped       = "GZIP"
)

// envelope is a record's value. Its message is a Message or, in the wrapper of
// a compressed or split envelope, base64 text.
type envelope[T any] struct {
	Version     *envelopeVersion `json:"version"`
	ID          string           `json:"msgId,omitempty"`
	Compression string           `json:"msgCompressionKind"`
	Index       int              `json:"msgSplitIdx"`
	Count       int              `json:"msgSplitCount"`
	Created     int64            `json:"msgCreationTime,omitempty"`
	Message     T                `json:"message"`
}

type envelopeVersion struct {
	Version string `json:"version"`
}

var currentEnvelope = &envelopeVersion{formatVersion}

// Encode returns the records that carry m, to be sent in order to one partition.
// A message too large for one record of maxBytes is compressed and, if still too
// large, split. With maxBytes <= 0 the result is always one plain envelope.
func Encode(m Message, now time.Time, maxBytes int) ([][]byte, error) {
	return new(Encoder).Encode(m, now, maxBytes)
}

// Encoder writes records into memory that it can use again. The zero value is ready.
type Encoder struct{ buffer []byte }

// Reset lets later records overwrite those returned so far.
func (e *Encoder) Reset() { e.buffer = e.buffer[:0] }

// Encode is like the function of that name. The records last until Reset.
func (e *Encoder) Encode(m Message, now time.Time, maxBytes int) ([][]byte, error) {
	w := jsonWriter{out: e.buffer}
	if cap(w.out) < len(w.out)*9/8 {
		// In doubling steps, where append would take many small ones.
		w.out = slices.Grow(w.out, len(w.out))
	}
	if w.envelope(m, now); w.err != nil {
		return nil, fmt.Errorf("encode %s message: %w", m.Type, w.err)
	}
	plain := slices.Clip(w.out[len(e.buffer):])
	room := maxBytes - wrapperBytes
	if maxBytes <= 0 || len(plain) <= room {
		e.buffer = w.out
		return [][]byte{plain}, nil
	}
	if room <= 0 {
		return nil, fmt.Errorf("a record limit of %d bytes leaves no room for content: raise it above %d", maxBytes, wrapperBytes)
	}
	return wrap(plain, room)
}

func (w *jsonWriter) envelope(m Message, now time.Time) {
	w.raw(`{"version":{"version":"` + formatVersion + `"},"msgCompressionKind":"` + uncompressed + `","msgSplitIdx":1,"msgSplitCount":1`)
	if created := now.UnixMilli(); created != 0 {
		w.raw(`,"msgCreationTime":`)
		w.integer(created)
	}
	w.raw(`,"message":`)
	w.message(m)
	w.raw("}")
}

// wrap compresses an envelope into records with at most room bytes of payload.
func wrap(plain []byte, room int) ([][]byte, error) {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	if _, err := writer.Write(plain); err != nil {
		return nil, err
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	text := base64.StdEncoding.EncodeToString(packed.Bytes())
	digest := sha256.Sum256(plain)
	wrapper := envelope[string]{
		Version: currentEnvelope, ID: hex.EncodeToString(digest[:16]), Compression: gzipped,
		Count: (len(text) + room - 1) / room,
	}
	if wrapper.Count == 1 {
		wrapper.Index = 1 // Atlas numbers pieces from 0, but a whole message 1
	}
	records := make([][]byte, 0, wrapper.Count)
	for ; text != ""; wrapper.Index++ {
		cut := min(room, len(text))
		wrapper.Message, text = text[:cut], text[cut:]
		record, err := marshal(wrapper)
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, nil
}
