package events

import (
	"slices"

	"github.com/hmsbridge/hmsbridge/hmsclient"
)

// field is a Thrift field's id and type tag. As in Thrift, a known id under
// another type is skipped: vendors number their own fields differently.
type field struct{ id, tag string }

// fields reads a struct in Thrift's JSON protocol. read must consume the value.
func (s *scanner) fields(read func(field)) {
	s.members(func(id string) {
		s.members(func(tag string) { read(field{id, tag}) })
	})
}

func (s *scanner) expectTag(tag string) {
	if s.rawString() != tag {
		s.fail("expected elements of type " + tag)
	}
	s.expect(',')
}

func (s *scanner) expectCount(stated int64, found int) {
	if stated != int64(found) {
		s.fail("wrong element count in the collection that ends")
	}
}

func readList[T any](s *scanner, tag string, element func(*scanner) T) (list []T) {
	s.open('[')
	s.expectTag(tag)
	count := s.integer(32)
	list = slices.Grow(list, int(min(max(count, 0), 256))) // the count may be a lie
	for s.accept(',') {
		list = append(list, element(s))
	}
	s.expectCount(count, len(list))
	s.close(']')
	return list
}

func readParameters(s *scanner) map[string]string {
	s.open('[')
	s.expectTag("str")
	s.expectTag("str")
	count := s.integer(32)
	s.expect(',')
	parameters, found := map[string]string{}, 0
	s.members(func(key string) {
		parameters[key] = s.string()
		found++
	})
	s.expectCount(count, found)
	s.close(']')
	return parameters
}

func readDatabase(s *scanner) (db hmsclient.Database) {
	s.fields(func(f field) {
		switch f {
		case field{"1", "str"}:
			db.Name = s.string()
		case field{"2", "str"}:
			db.Description = s.string()
		case field{"3", "str"}:
			db.Location = s.string()
		case field{"4", "map"}:
			db.Parameters = readParameters(s)
		case field{"6", "str"}:
			db.Owner = s.string()
		case field{"7", "i32"}:
			db.OwnerType = int32(s.integer(32))
		default:
			s.skip()
		}
	})
	return db
}

func readTable(s *scanner) (t hmsclient.Table) {
	s.fields(func(f field) {
		switch f {
		case field{"1", "str"}:
			t.Name = s.string()
		case field{"2", "str"}:
			t.Database = s.string()
		case field{"3", "str"}:
			t.Owner = s.string()
		case field{"4", "i32"}:
			t.CreateTime = s.integer(32)
		case field{"5", "i32"}:
			t.LastAccessTime = s.integer(32)
		case field{"6", "i32"}:
			t.Retention = int32(s.integer(32))
		case field{"7", "rec"}:
			t.Storage = readStorage(s)
		case field{"8", "lst"}:
			t.PartitionKeys = readList(s, "rec", readColumn)
		case field{"9", "map"}:
			t.Parameters = readParameters(s)
		case field{"10", "str"}:
			t.ViewOriginalText = s.string()
		case field{"11", "str"}:
			t.ViewExpandedText = s.string()
		case field{"12", "str"}:
			t.Type = s.string()
		case field{"25", "i64"}:
			t.ID = s.integer(64)
		default:
			s.skip()
		}
	})
	return t
}

func readPartition(s *scanner) (p hmsclient.Partition) {
	s.fields(func(f field) {
		switch f {
		case field{"1", "lst"}:
			p.Values = readList(s, "str", (*scanner).string)
		case field{"4", "i32"}:
			p.CreateTime = s.integer(32)
		case field{"5", "i32"}:
			p.LastAccessTime = s.integer(32)
		case field{"6", "rec"}:
			p.Location = readLocation(s)
		default:
			s.skip()
		}
	})
	return p
}

// readLocation skips the rest of a storage descriptor, which each partition repeats.
func readLocation(s *scanner) (location string) {
	s.fields(func(f field) {
		if f == (field{"2", "str"}) {
			location = s.string()
		} else {
			s.skip()
		}
	})
	return location
}

func readStorage(s *scanner) *hmsclient.StorageDescriptor {
	var sd hmsclient.StorageDescriptor
	s.fields(func(f field) {
		switch f {
		case field{"1", "lst"}:
			sd.Columns = readList(s, "rec", readColumn)
		case field{"2", "str"}:
			sd.Location = s.string()
		case field{"3", "str"}:
			sd.InputFormat = s.string()
		case field{"4", "str"}:
			sd.OutputFormat = s.string()
		case field{"5", "tf"}:
			sd.Compressed = s.integer(8) != 0
		case field{"6", "i32"}:
			sd.NumBuckets = int32(s.integer(32))
		case field{"7", "rec"}:
			sd.SerDe = readSerDe(s)
		case field{"8", "lst"}:
			sd.BucketColumns = readList(s, "str", (*scanner).string)
		case field{"9", "lst"}:
			sd.SortColumns = readList(s, "rec", readOrder)
		case field{"10", "map"}:
			sd.Parameters = readParameters(s)
		case field{"12", "tf"}:
			sd.StoredAsSubDirectories = s.integer(8) != 0
		default:
			s.skip()
		}
	})
	return &sd
}

func readSerDe(s *scanner) *hmsclient.SerDe {
	var serde hmsclient.SerDe
	s.fields(func(f field) {
		switch f {
		case field{"1", "str"}:
			serde.Name = s.string()
		case field{"2", "str"}:
			serde.Library = s.string()
		case field{"3", "map"}:
			serde.Parameters = readParameters(s)
		default:
			s.skip()
		}
	})
	return &serde
}

// readUsualColumn reads a column spelled exactly as Hive writes it, which is most
// of a table's text. It leaves any other unread.
func readUsualColumn(s *scanner) (c hmsclient.Field, isUsual bool) {
	start := *s
	if s.depth+2 <= s.maxDepth && s.acceptText(`{"1":{"str":`) {
		if c.Name = s.string(); s.acceptText(`},"2":{"str":`) {
			if c.Type = s.string(); s.acceptText(`},"3":{"str":`) {
				c.Comment = s.string()
			}
			if s.acceptText("}}") {
				return c, true
			}
		}
	}
	*s = start
	return hmsclient.Field{}, false
}

func readColumn(s *scanner) hmsclient.Field {
	c, isUsual := readUsualColumn(s)
	if isUsual {
		return c
	}
	s.fields(func(f field) {
		switch f {
		case field{"1", "str"}:
			c.Name = s.string()
		case field{"2", "str"}:
			c.Type = s.string()
		case field{"3", "str"}:
			c.Comment = s.string()
		default:
			s.skip()
		}
	})
	return c
}

func readOrder(s *scanner) (o hmsclient.Order) {
	s.fields(func(f field) {
		switch f {
		case field{"1", "str"}:
			o.Column = s.string()
		case field{"2", "i32"}:
			o.Order = int32(s.integer(32))
		default:
			s.skip()
		}
	})
	return o
}
