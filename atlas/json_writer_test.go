package atlas_test

import (
	"bytes"
	"encoding/json"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hmsbridge/hmsbridge/atlas"
	"github.com/hmsbridge/hmsbridge/events"
)

func oddText(random *rand.Rand) (text string) {
	pieces := []string{"a", "b_1", `"`, `\`, "\n", "\x00", "\x7f", "<&>", "é", "\u2028", "😀", "\xff", "}", ","}
	for range random.IntN(4) {
		text += pieces[random.IntN(len(pieces))]
	}
	return text
}

func oddTable(random *rand.Rand) events.Table {
	text := func() string { return oddText(random) }
	columns := func(most int) (list []events.Column) {
		for range random.IntN(most + 1) {
			list = append(list, events.Column{Name: text(), Type: text(), Comment: text()})
		}
		return list
	}
	table := events.Table{
		Name: events.Name{Database: "d" + text(), Table: "t" + text()}, Owner: text(), CreateTime: random.Int64N(1 << 31),
		Type: []string{events.ManagedTable, events.ExternalTable}[random.IntN(2)], Columns: columns(40), PartitionKeys: columns(2),
		Parameters: map[string]string{text(): text(), "comment": text()}, Pruned: random.IntN(10) == 0, SchemaUnknown: random.IntN(10) == 0,
	}
	if random.IntN(5) > 0 {
		table.Storage = &events.Storage{Location: "s3a://lake/" + text(), BucketColumns: []string{text()}, SortColumns: []events.SortColumn{{Name: text()}}}
	}
	return table
}

func envelopeOf(t *testing.T, message atlas.Message) string {
	records, err := atlas.Encode(message, time.UnixMilli(7), 0)
	require.NoError(t, err)
	return string(records[0])
}

func TestBundlesAreWrittenAsEncodingJSONWritesThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		message := atlas.Mapper{Namespace: oddText(random), User: "u"}.Table(oddTable(random), atlas.Create, oddText(random))
		var want bytes.Buffer
		encoder := json.NewEncoder(&want)
		encoder.SetEscapeHTML(false)
		require.NoError(t, encoder.Encode(message.Bundle))
		require.Equal(t, `{"version":{"version":"1.0.0"},"msgCompressionKind":"NONE","msgSplitIdx":1,"msgSplitCount":1,"msgCreationTime":7,`+
			`"message":{"type":"ENTITY_CREATE_V2","user":"u","entities":`+string(bytes.TrimSpace(want.Bytes()))+"}}", envelopeOf(t, message))
	}
}

func TestCompactMessagesSayTheSame(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		table, mapper := oddTable(random), atlas.Mapper{Namespace: oddText(random)}
		want := envelopeOf(t, mapper.Table(table, atlas.FullUpdate, ""))
		mapper.Compact = true
		message := mapper.Table(table, atlas.FullUpdate, "")
		require.JSONEq(t, want, envelopeOf(t, message))
		require.Len(t, envelopeOf(t, message), len(want), "a key is there twice")
		if _, err := json.Marshal(message.Bundle); !table.OmitsColumns() {
			require.ErrorContains(t, err, "without Compact")
		}
	}
}

func TestAValueThatIsNoJSONSpoilsOnlyItsMessage(t *testing.T) {
	message := oldAtlas.Statistics(tableAT, nil, 0)
	good := envelopeOf(t, message)
	message.Patch.Attributes["bad"] = math.NaN()
	_, err := atlas.Encode(message, time.Now(), 0)
	require.ErrorContains(t, err, "NaN")
	delete(message.Patch.Attributes, "bad")
	require.Equal(t, good, envelopeOf(t, message))
}
