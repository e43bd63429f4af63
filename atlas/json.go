package atlas

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// wireMessage is a Message in Atlas's form, where the type decides what
// "entities" holds.
type wireMessage struct {
	Type     MessageType     `json:"type"`
	User     string          `json:"user"`
	Entities json.RawMessage `json:"entities"`
	Target   ObjectID        `json:"entityId"`
	Patch    *wirePatch      `json:"entity"`
}

type wirePatch struct {
	Entity Entity `json:"entity"`
}

// MarshalJSON writes m as the "message" field of Atlas's envelope.
func (m Message) MarshalJSON() ([]byte, error) {
	var w jsonWriter
	w.message(m)
	return w.out, w.err
}

// UnmarshalJSON reads the "message" field of Atlas's envelope. Attribute values
// take encoding/json's generic forms: a number is a float64, and a reference a map.
func (m *Message) UnmarshalJSON(data []byte) error {
	var wire wireMessage
	if err := json.Unmarshal(data, &wire); err != nil {
		return err
	}
	read := Message{Type: wire.Type, User: wire.User}
	var err error
	switch wire.Type {
	case Create, FullUpdate:
		err = json.Unmarshal(wire.Entities, &read.Bundle)
	case Delete:
		err = json.Unmarshal(wire.Entities, &read.Deleted)
	case PartialUpdate:
		if wire.Patch == nil {
			return fmt.Errorf("%s message has no entity", wire.Type)
		}
		read.Target, read.Patch = wire.Target, wire.Patch.Entity
	default:
		return unknownType(wire.Type)
	}
	if err != nil {
		return fmt.Errorf("entities of %s message: %w", wire.Type, err)
	}
	*m = read
	return nil
}

func unknownType(t MessageType) error {
	return fmt.Errorf("unknown Atlas message type %.60q", t)
}

// marshal is json.Marshal without HTML escaping, which would bloat every struct<...> type.
func marshal(v any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), nil
}
