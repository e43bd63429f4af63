package events

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hmsbridge/hmsbridge/hmsclient"
)

func TestAColumnReadsTheSameHoweverItIsSpelled(t *testing.T) {
	read := func(text string) (hmsclient.Field, error) {
		return readObject(body{maxDepth: 8}, text, "column", readColumn)
	}
	const usual = `{"1":{"str":"a\"b"},"2":{"str":"int"},"3":{"str":"\u00e9"}}`
	for _, text := range []string{
		usual,
		`{"1":{"str":"a\"b"}, "2":{"str":"int"},"3":{"str":"é"} }`,
		`{"1":{"str":"a\"b"},"3":{"str":"é"},"2":{"str":"int"}}`,
		`{"1":{"str":"a\"b"},"2":{"str":"int"},"3":{"str":"é"},"4":{"i32":7}}`,
	} {
		column, err := read(text)
		assert.NoError(t, err, text)
		assert.Equal(t, hmsclient.Field{Name: `a"b`, Type: "int", Comment: "é"}, column, text)
	}
	for end := range len(usual) {
		_, err := read(usual[:end])
		assert.Error(t, err, usual[:end])
	}
	_, err := read(`{"1":{"str":"\x"},"2":{"str":"int"}}`)
	assert.ErrorContains(t, err, "bad escape")
}
