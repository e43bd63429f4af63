package atlas

import (
	"slices"
	"strconv"
)

// jsonWriter writes the values that fill a table's message byte for byte as
// encoding/json would, without the cost of its reflection over maps. Any other
// value is left to encoding/json.
type jsonWriter struct {
	out []byte
	err error
	// owedColumns have been linked to, and not yet written.
	owedColumns []*compactColumns
}

func (w *jsonWriter) raw(parts ...string) {
	out := w.out
	for _, part := range parts {
		out = append(out, part...)
	}
	w.out = out
}

func (w *jsonWriter) integer(n int64) { w.out = strconv.AppendInt(w.out, n, 10) }

// escaped returns what stands between the quotes of a JSON string.
func escaped(text string) string {
	// One branch for the whole text is quicker than one for each byte.
	var special byte
	for i := range len(text) {
		special |= needsEscape[text[i]]
	}
	if special == 0 {
		return text
	}
	quoted, _ := marshal(text) // no string fails
	return string(quoted[1 : len(quoted)-1])
}

var needsEscape = func() (table [256]byte) {
	for c := range table {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			table[c] = 1
		}
	}
	return table
}()

func (w *jsonWriter) text(text string) {
	w.out = append(append(append(w.out, '"'), escaped(text)...), '"')
}

// optional writes a member, given up to its colon, unless the text is empty.
func (w *jsonWriter) optional(member, text string) {
	if text != "" {
		w.raw(member)
		w.text(text)
	}
}

func (w *jsonWriter) reflected(value any) {
	encoded, err := marshal(value)
	if w.out = append(w.out, encoded...); w.err == nil {
		w.err = err
	}
}

func (w *jsonWriter) value(value any) {
	switch v := value.(type) {
	case nil:
		w.raw("null")
	case string:
		w.text(v)
	case bool:
		w.out = strconv.AppendBool(w.out, v)
	case int:
		w.integer(int64(v))
	case int32:
		w.integer(int64(v))
	case int64:
		w.integer(v)
	case map[string]string:
		writeMap(w, v, (*jsonWriter).text)
	case ObjectID:
		w.objectID(v)
	case []ObjectID:
		writeList(w, v, (*jsonWriter).objectID)
	case *compactColumns:
		v.writeLinks(w)
	case structValue:
		w.entity(Entity{TypeName: v.TypeName, Attributes: v.Attributes})
	default:
		w.reflected(value)
	}
}

func (w *jsonWriter) objectID(id ObjectID) {
	w.raw(`{"typeName":`)
	w.text(id.TypeName)
	w.optional(`,"guid":`, id.GUID)
	if id.Unique.QualifiedName != "" {
		w.optional(`,"uniqueAttributes":{"qualifiedName":`, id.Unique.QualifiedName)
		w.raw("}")
	}
	w.optional(`,"relationshipType":`, id.RelationshipType)
	w.raw("}")
}

func (w *jsonWriter) entity(e Entity) {
	w.raw(`{"typeName":`)
	w.text(e.TypeName)
	w.optional(`,"guid":`, e.GUID)
	w.raw(`,"attributes":`)
	writeMap(w, e.Attributes, (*jsonWriter).value)
	if len(e.Relationships) > 0 {
		w.raw(`,"relationshipAttributes":`)
		writeMap(w, e.Relationships, (*jsonWriter).value)
	}
	w.raw("}")
}

func (w *jsonWriter) message(m Message) {
	w.raw(`{"type":`)
	w.text(string(m.Type))
	w.raw(`,"user":`)
	w.text(m.User)
	switch m.Type {
	case Create, FullUpdate:
		w.raw(`,"entities":{"entities":`)
		writeList(w, m.Bundle.Entities, (*jsonWriter).entity)
		if len(m.Bundle.Referred) > 0 {
			w.raw(`,"referredEntities":`)
			writeMap(w, m.Bundle.Referred, (*jsonWriter).entity)
			// A table always refers to its database, so its columns come here.
			w.out = w.out[:len(w.out)-len("}")]
			for _, columns := range w.owedColumns {
				columns.writeEntities(w)
			}
			w.raw("}")
		}
		w.raw("}")
	case PartialUpdate:
		if m.Target != (ObjectID{}) {
			w.raw(`,"entityId":`)
			w.objectID(m.Target)
		}
		w.raw(`,"entity":{"entity":`)
		w.entity(m.Patch)
		w.raw("}")
	case Delete:
		w.raw(`,"entities":`)
		writeList(w, append([]ObjectID{}, m.Deleted...), (*jsonWriter).objectID)
	default:
		w.err = unknownType(m.Type)
	}
	w.raw("}")
}

func writeList[T any](w *jsonWriter, items []T, write func(*jsonWriter, T)) {
	if items == nil {
		w.raw("null")
		return
	}
	w.raw("[")
	for i, item := range items {
		if i > 0 {
			w.raw(",")
		}
		write(w, item)
	}
	w.raw("]")
}

func writeMap[V any](w *jsonWriter, members map[string]V, write func(*jsonWriter, V)) {
	if members == nil {
		w.raw("null")
		return
	}
	keys := make([]string, 0, 32) // on the stack
	for key := range members {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	w.raw("{")
	for i, key := range keys {
		if i > 0 {
			w.raw(",")
		}
		w.text(key)
		w.raw(":")
		write(w, members[key])
	}
	w.raw("}")
}
