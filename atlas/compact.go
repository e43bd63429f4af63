package atlas

import (
	"errors"
	"strconv"

	"github.com/hmsbridge/hmsbridge/events"
)

// compactColumns stands for the links and the entities of Mapper.columns, in a
// message of a Compact mapper.
type compactColumns struct {
	columns []events.Column
	// A column's qualified name lies between prefix and suffix.
	prefix, suffix string
	owner          string
	table          ObjectID
	// madeBefore is how many placeholder GUIDs precede the first column's.
	madeBefore int
}

func (m Mapper) compactColumns(b *bundler, table Entity, t events.Table, columns []events.Column, relationship string) *compactColumns {
	c := &compactColumns{
		columns: columns, prefix: t.Name.String() + ".", suffix: m.qualify(""), owner: t.Owner,
		table: link(table, relationship), madeBefore: b.made,
	}
	b.made += len(columns)
	return c
}

// MarshalJSON keeps a part of the message from being sent without its columns.
func (*compactColumns) MarshalJSON() ([]byte, error) {
	return nil, errors.New("a Compact mapper's message can only be encoded whole; map it without Compact")
}

func (c *compactColumns) writeGUID(w *jsonWriter, position int) {
	w.out = append(strconv.AppendInt(append(w.out, '"'), -int64(c.madeBefore+position+1), 10), '"')
}

// writeLinks leaves the entities for the end of the message.
func (c *compactColumns) writeLinks(w *jsonWriter) {
	w.owedColumns = append(w.owedColumns, c)
	prefix, suffix := escaped(c.prefix), escaped(c.suffix)
	w.raw("[")
	for position, column := range c.columns {
		if position > 0 {
			w.raw(",")
		}
		w.raw(`{"typeName":"` + columnType + `","guid":`)
		c.writeGUID(w, position)
		w.raw(`,"uniqueAttributes":{"qualifiedName":"`, prefix, escaped(column.Name), suffix, `"},"relationshipType":"`, c.table.RelationshipType, `"}`)
	}
	w.raw("]")
}

// writeEntities goes on with an object that already has a member.
func (c *compactColumns) writeEntities(w *jsonWriter) {
	var shared jsonWriter
	shared.value(textOrNull(c.owner))
	owner := string(shared.out)
	shared.out = shared.out[:0]
	shared.objectID(c.table)
	prefix, suffix, table := escaped(c.prefix), escaped(c.suffix), string(shared.out)
	for position, column := range c.columns {
		w.raw(",")
		c.writeGUID(w, position)
		w.raw(`:{"typeName":"` + columnType + `","guid":`)
		c.writeGUID(w, position)
		if w.raw(`,"attributes":{"comment":`); column.Comment == "" {
			w.raw("null")
		} else {
			w.text(column.Comment)
		}
		name := escaped(column.Name)
		w.raw(`,"name":"`, name, `","owner":`, owner, `,"position":`)
		w.integer(int64(position))
		w.raw(`,"qualifiedName":"`, prefix, name, suffix, `","type":"`, escaped(column.Type), `"},"relationshipAttributes":{"table":`, table, "}}")
	}
}
