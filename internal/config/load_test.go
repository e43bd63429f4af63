package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/hmsbridge/hmsbridge/atlas"
)

func load(t *testing.T, args ...string) Result {
	t.Helper()
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	AddFlags(flags, Except())
	require.NoError(t, flags.Parse(args))
	return Load(flags)
}

func write(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "f")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func loadFile(t *testing.T, content string) Result {
	t.Helper()
	return load(t, "--config", write(t, content))
}

func TestDefaults(t *testing.T) {
	r := load(t)
	require.Empty(t, r.Problems)
	assert.Equal(t, []string{"lines", "hmsbridge.db", "primary", "hmsbridge", "hive"}, []string{r.Sink.Destination(), r.State.File, r.Namespace, r.User, r.Hive.Catalog})
	assert.Equal(t, Stream{true, 52 * time.Millisecond, 1000, 1000, 20 * time.Second, 2 * time.Minute, 10 * time.Minute}, r.Stream)
	assert.EqualValues(t, atlas.DefaultMaxBytes, r.Kafka.MaxMessageSize)
	assert.Equal(t, 10, load(t, "--sink", "http://atlas").Stream.BatchSize)
	assert.Equal(t, 1000, load(t, "--sink", "http://atlas", "--batch-size", "1000").Stream.BatchSize)
}

func TestSecretsHaveAFileFormAndNoFlag(t *testing.T) {
	all := settings(&Config{})
	for i, s := range all {
		if s.parse.secret {
			assert.Empty(t, s.flag, s.key)
			assert.Equal(t, s.key+"_file", all[i+1].key)
		}
	}
}

func TestFlagsBeatVariablesWhichBeatTheFile(t *testing.T) {
	t.Setenv("HMSBRIDGE_CONFIG", write(t, "user: f\nnamespace: f\nstate: f\ninclude: [f.a, f.b]\nexclude: f.c\nhive: {catalog: f, max_connections: 7}"))
	t.Setenv("HMSBRIDGE_USER", "v")
	t.Setenv("HMSBRIDGE_NAMESPACE", " v\n")
	t.Setenv("HMSBRIDGE_STATE", "")
	t.Setenv("HMSBRIDGE_HIVE_CATALOG", "V")
	t.Setenv("HMSBRIDGE_EXCLUDE", "v.a, v.b,")
	r := load(t, "--user", "flag", "--metastore", "thrift://a:1,thrift://b:2", "--metastore", "thrift://c:3")
	require.Empty(t, r.Problems)
	assert.Equal(t, []string{"flag", "v", "f", "v"}, []string{r.User, r.Namespace, r.State.File, r.Hive.Catalog})
	assert.Equal(t, 7, r.Hive.MaxConnections)
	assert.Equal(t, []string{"f.a", "f.b"}, r.Include)
	assert.Equal(t, []string{"v.a", "v.b"}, r.Exclude)
	assert.Equal(t, []string{"thrift://a:1", "thrift://b:2", "thrift://c:3"}, r.Metastore)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "atlas_version: 2.10\nnamespace: 007\nrest:\n  password: 0123e4\nlimits:\n  event_size: 1.5MiB\nstream:\n  infer_column_renames: false\n  poll_interval: 2s\n"
	want := loadFile(t, clean)
	require.Empty(t, want.Problems)
	assert.Equal(t, atlas.Version{Major: 2, Minor: 10}, want.AtlasVersion)
	assert.Equal(t, "007", want.Namespace)
	assert.Equal(t, "0123e4", want.REST.Password.AtStart())
	assert.EqualValues(t, 1536*1024, want.Limits.EventSize)
	assert.False(t, want.Stream.InferColumnRenames)

	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(clean)
		require.NoError(t, err)
		return text
	}
	for name, content := range map[string]string{
		"BOM":             "\uFEFF" + clean,
		"UTF-16 LE":       utf16(unicode.LittleEndian),
		"UTF-16 BE":       utf16(unicode.BigEndian),
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"spaces":          strings.NewReplacer("\n", " \t\n\t\n", ": ", " :   ", "2s", "2 s").Replace(clean),
		"no-break spaces": strings.ReplaceAll(clean, " ", "\u00A0"),
		"letter case":     strings.NewReplacer("rest", "REST", "namespace", "Namespace", "MiB", "mib", "false", "No").Replace(clean),
		"dots and dashes": strings.NewReplacer("rest:\n  ", "rest.", "_", "-").Replace(clean),
		"Latin-1 comment": "# caf\xe9\n" + clean,
		"document marks":  "---\n" + clean + "---\n",
		"empty keys":      clean + "kafka:\nsink:\nuser: ''\n",
	} {
		assert.Equal(t, want, loadFile(t, content), name)
	}
}

func TestRefusals(t *testing.T) {
	for content, want := range map[string]string{
		"namespce: x":                         "did you mean namespace?",
		"batch_size: 5":                       "did you mean stream.batch_size?",
		"kafka: {timeot: 5s}":                 "did you mean kafka.timeout?",
		"kafak: {timeout: 5s}":                "did you mean kafka?",
		"zebra: 1":                            "unknown key: remove it",
		"user: a\nUser: b":                    "already set on line 1",
		"log.level: info\nlog: {level: warn}": "already set on line 1",
		"user: [a]":                           "takes one value",
		"include: [[a]]":                      "list of plain values",
		"kafka: broker:9092":                  "this is a section",
		"- a":                                 "does not hold settings",
		"user: a\n---\nuser: b":               "second document",
		"sink: -":                             "quote values",
		"log:\n\tlevel: info":                 "indent with spaces",
		"user: caf\xe9":                       "not UTF-8",
		"stream: {poll_interval: 100}":        "its unit",
		"stream: {poll_interval: -1s}":        "1ms to 1h",
		"stream: {batch_size: 0}":             "1 to 100000",
		"stream: {page_size: 1.5}":            "whole number",
		"stream: {infer_column_renames: ja}":  "true or false",
		"limits: {event_size: 16M}":           "not a size",
		"limits: {event_size: 99999999999GB}": "1KiB to 1GiB",
		"log: {level: loud}":                  "debug info warn error",
		"exclude: ['a.[']":                    "not a valid glob",
		"metastore: host:9083":                "thrift://host:9083",
		"sink: kafka://host/T":                "port",
		"sink: kafka://h:1/a b":               "not a Kafka topic",
		"sink: host:9092":                     "kind of sink",
		"atlas: http://h:99999":               "port",
		"atlas: http://u@h":                   "no password",
		"atlas_version: latest":               "like 2.4",
		"rest: {token: a, token_file: b}":     "keep only one",
		"rest: {token_file: /nonexistent}":    "cannot read",
		"user: " + strings.Repeat("[", 20000): "nested too deeply",
		strings.Repeat("#\n", mib):            "limit of 1MiB",
	} {
		problems := loadFile(t, content).Problems
		if assert.Len(t, problems, 1, want) {
			assert.ErrorContains(t, problems[0], want)
		}
	}
}

func TestProblemsComeTogetherWithTheirSource(t *testing.T) {
	t.Setenv("HMSBRIDGE_KAFKA_TIMEOUT", "3")
	r := load(t, "--sink", "x", "--config", write(t, "usr: a\nlog:\n  level: x\n"))
	require.Len(t, r.Problems, 4)
	for _, want := range []string{"line 1): unknown key", "sink (--sink)", "kafka.timeout (HMSBRIDGE_KAFKA_TIMEOUT)", "line 3)"} {
		assert.ErrorContains(t, errors.Join(r.Problems...), want)
	}
}

func TestBadNamespaceFromEverySource(t *testing.T) {
	for _, namespace := range []string{"primary # default", "", " ", "a@b", "a b", `"primary"`, "a\u200Bb", "${NS}"} {
		t.Run(namespace, func(t *testing.T) {
			results := []Result{load(t, "--namespace", namespace), loadFile(t, fmt.Sprintf("namespace: %q", namespace)), loadFile(t, "namespace:")}
			t.Setenv("HMSBRIDGE_NAMESPACE", namespace)
			for _, r := range append(results, load(t)) {
				require.Len(t, r.Problems, 1)
				assert.ErrorContains(t, r.Problems[0], "namespace (")
				assert.Empty(t, r.Namespace)
			}
		})
	}
	assert.Equal(t, "prod", loadFile(t, "namespace: prod # a YAML comment").Namespace)
}

func TestKafkaAddresses(t *testing.T) {
	assert.Equal(t, Sink{Kind: KafkaSink, Brokers: []string{"a:1", "[::1]:2"}, Topic: "T"}, load(t, "--sink", "KAFKA://a:1, kafka://[::1]:2/T").Sink)
	assert.Equal(t, "kafka:ATLAS_HOOK", load(t, "--sink", "kafka://a:1/").Sink.Destination())
}

func TestLogin(t *testing.T) {
	r := load(t, "--sink", "https://admin:p%2Fw,d@a:21443/gateway, https://b")
	require.Empty(t, r.Problems)
	assert.Equal(t, []string{"https://a:21443/gateway", "https://b"}, r.Sink.Endpoint.URLs)
	assert.Equal(t, REST{Username: "admin", Password: newSecret("p/w,d"), Timeout: 5 * time.Minute, TLS: TLS{On: true}}, r.Login(r.Sink.Endpoint))

	t.Setenv("HMSBRIDGE_REST_PASSWORD_FILE", write(t, "\uFEFFtwo words \r\n"))
	r = load(t, "--atlas", "http://admin@a")
	require.Empty(t, r.Problems)
	assert.Equal(t, "two words ", r.Login(r.Atlas).Password.AtStart())
	assert.Len(t, load(t, "--atlas", "http://admin:other@a").Problems, 1)
}

func TestSecretsAreNeverPrinted(t *testing.T) {
	for _, content := range []string{
		"sink: http://u:hunter2@h", "sink: http://u:hunter2%@h", "atlas: http://u:1/hunter2@h", "atlas: u:hunter2@h",
		"sink: kafka://u:hunter2@h:1", "state: kafka://u:hunter2@h:1", "metastore: thrift://u:hunter2@h:1",
		"rest: {password: hunter2, token: hunter2}", "rest: {password: *hunter2}", "rest: {password:hunter2}",
		"rest: {pasword: hunter2}", "rest: {password_file: hunter2}", "rest:\n  password: !hunter2",
	} {
		r := loadFile(t, content)
		asJSON, err := json.Marshal(r.Config)
		require.NoError(t, err)
		assert.NotContains(t, fmt.Sprintf("%v %+v %#v %s", r.Problems, r.Config, r.Config, asJSON), "hunter2")
	}
}

func TestUnknownVariablesOnlyWarn(t *testing.T) {
	for _, name := range strings.Fields("PORT PORT_8080_TCP_ADDR SERVICE_HOST SERVICE_PORT_HTTP KAFKA_SERVICE_PORT E2E_HIVE RIG_CACHE METASTOR") {
		t.Setenv("HMSBRIDGE_"+name, "x")
	}
	r := load(t)
	assert.Empty(t, r.Problems)
	assert.Equal(t, []string{"HMSBRIDGE_METASTOR is not a setting and is ignored: did you mean HMSBRIDGE_METASTORE?"}, r.Warnings)
}

func FuzzLoad(f *testing.F) {
	f.Add("sink: kafka://a:1/T\ninclude: &a [x]\nexclude: *a\nlimits: {event_size: 1MB}")
	f.Add("log: &a {level: *a}\natlas: http://u:p@h")
	f.Fuzz(func(t *testing.T, content string) {
		if r := loadFile(t, content); len(r.Problems) == 0 {
			require.NotEmpty(t, r.Namespace)
			require.NotEmpty(t, r.Sink.Destination())
			require.Positive(t, r.Stream.PageSize)
		}
	})
}
