package atlas

import (
	"maps"
	"strconv"

	"github.com/hmsbridge/hmsbridge/events"
)

const (
	databaseType = "hive_db"
	tableType    = "hive_table"
	columnType   = "hive_column"
	storageType  = "hive_storagedesc"
	processType  = "hive_process"
)

// Mapper turns metastore objects into messages. Equal input gives equal output.
type Mapper struct {
	// Namespace is Atlas's metadata namespace, part of every Hive qualified name.
	Namespace string
	// User is who Atlas records as the author of each change.
	User string
	// Version is that of the receiving Atlas. It decides the path entities.
	Version Version
	// LowerCaseHDFS and S3ModelV1 are the stock hook's hdfs_path.convert_to_lowercase
	// and aws_s3.atlas.model.version=v1.
	LowerCaseHDFS, S3ModelV1 bool
	// Nameservices are those of HDFS, which its paths then carry as nameServiceId.
	Nameservices []string
	// Compact is for messages that only go, whole, to Encode or json.Marshal, whose
	// result it does not change; the REST sink cannot send them. Table is then several
	// times as fast, since it builds no Entity for a column. The message shares the
	// table's columns.
	Compact bool
}

// QualifiedName returns the qualified name of a database or table.
func (m Mapper) QualifiedName(name events.Name) string {
	return m.qualify(name.String())
}

func (m Mapper) qualify(name string) string { return name + "@" + m.Namespace }

func (m Mapper) columnName(table events.Name, column string) string {
	return m.qualify(table.String() + "." + column)
}

func (m Mapper) storageName(table events.Name) string {
	return m.QualifiedName(table) + "_storage"
}

// Database returns the Create or FullUpdate that publishes db. For a NameOnly
// database it leaves all that Atlas already holds.
func (m Mapper) Database(db events.Database, kind MessageType) Message {
	var b bundler
	entity := m.bareDatabase(&b, db.Name)
	if !db.NameOnly {
		maps.Copy(entity.Attributes, Attributes{
			"description": textOrNull(db.Description),
			"location":    textOrNull(db.Location),
			"owner":       textOrNull(db.Owner),
			"ownerType":   textOrNull(db.OwnerType),
			"parameters":  copyOf(db.Parameters),
		})
		if m.Version.atLeast(2, 2) {
			entity.Relationships = Attributes{"locationPath": m.databasePath(&b, db.Location)}
		}
	}
	return Message{Type: kind, User: m.User, Bundle: b.bundle(entity)}
}

// bareDatabase has the mandatory attributes only.
func (m Mapper) bareDatabase(b *bundler, name string) Entity {
	return b.entity(databaseType, m.qualify(name), Attributes{"name": name, "clusterName": m.Namespace})
}

// databasePath returns the value of a database's locationPath. The link is set
// from this end so that a new location replaces the old one.
func (m Mapper) databasePath(b *bundler, location string) any {
	chain := m.pathChain(location)
	if len(chain) == 0 || !canHoldDatabase(chain[len(chain)-1].typeName) {
		return nil
	}
	return link(b.referToPath(chain), "hive_db_location")
}

// DeleteDatabase removes a database. Atlas leaves its tables active.
func (m Mapper) DeleteDatabase(name string) Message {
	return Message{Type: Delete, User: m.User, Deleted: []ObjectID{byName(databaseType, m.qualify(name))}}
}

// DeleteTable removes a table's processes and then the table, which takes its
// columns and storage descriptor with it.
func (m Mapper) DeleteTable(name events.Name, processes []string) Message {
	message := m.DeleteProcesses(name, processes)
	message.Deleted = append(message.Deleted, byName(tableType, m.QualifiedName(name)))
	return message
}

// DeleteProcesses removes processes of a table, named as by Processes.
func (m Mapper) DeleteProcesses(name events.Name, processes []string) Message {
	message := Message{Type: Delete, User: m.User}
	for _, suffix := range processes {
		message.Deleted = append(message.Deleted, byName(processType, m.QualifiedName(name)+suffix))
	}
	return message
}

// bundler gives out the placeholder GUIDs of one message and collects its referred entities.
type bundler struct {
	made     int
	referred map[string]Entity
}

func (b *bundler) entity(typeName, qualifiedName string, attributes Attributes) Entity {
	b.made++
	attributes["qualifiedName"] = qualifiedName
	return Entity{TypeName: typeName, GUID: strconv.Itoa(-b.made), Attributes: attributes}
}

func (b *bundler) refer(e Entity) Entity {
	if b.referred == nil {
		b.referred = map[string]Entity{}
	}
	b.referred[e.GUID] = e
	return e
}

func (b *bundler) bundle(entities ...Entity) Bundle {
	return Bundle{Entities: entities, Referred: b.referred}
}

func link(to Entity, relationship string) ObjectID {
	id := byName(to.TypeName, to.QualifiedName())
	id.GUID, id.RelationshipType = to.GUID, relationship
	return id
}

func byName(typeName, qualifiedName string) ObjectID {
	return ObjectID{TypeName: typeName, Unique: UniqueAttributes{qualifiedName}}
}

// textOrNull makes an emptied value clear the stored one.
func textOrNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

func listOrNull[T any](list []T) any {
	if len(list) == 0 {
		return nil
	}
	return list
}

// copyOf never returns nil: Atlas replaces a map whole, so an empty one clears it.
func copyOf(parameters map[string]string) map[string]string {
	out := make(map[string]string, len(parameters))
	maps.Copy(out, parameters)
	return out
}
