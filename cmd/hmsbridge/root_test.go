package main

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type outcome struct {
	code           int
	stdout, stderr string
}

func call(t *testing.T, args ...string) outcome {
	return callWith(t.Context(), "", args...)
}

func callWith(ctx context.Context, stdin string, args ...string) outcome {
	var stdout, stderr bytes.Buffer
	code := execute(ctx, append([]string{}, args...), strings.NewReader(stdin), &stdout, &stderr)
	return outcome{code, stdout.String(), stderr.String()}
}

func (o outcome) expect(t *testing.T, code int, logged ...string) outcome {
	t.Helper()
	require.Equal(t, code, o.code, o.stderr)
	for _, text := range logged {
		assert.Contains(t, o.stderr, text)
	}
	return o
}

func statePath(t *testing.T) string { return filepath.Join(t.TempDir(), "state.db") }

func TestEveryHelpHasAnExample(t *testing.T) {
	assert.Contains(t, call(t, "--help").expect(t, 0).stdout, "Examples:\n  hmsbridge run")
	for _, cmd := range newRoot().Commands() {
		assert.Contains(t, call(t, cmd.Name(), "--help").expect(t, 0).stdout, "Examples:\n  hmsbridge "+cmd.Name())
	}
}

func TestVersionFromTheLinker(t *testing.T) {
	version = "v1.2.3"
	t.Cleanup(func() { version = "" })
	assert.Equal(t, "hmsbridge v1.2.3\n", call(t, "version").expect(t, 0).stdout)
	assert.Equal(t, "hmsbridge v1.2.3\n", call(t, "--version").expect(t, 0).stdout)
}

func TestWrongCallsExit2(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, want := range map[string]string{
		"":                       "Usage:",
		"rnu":                    "Did you mean",
		"run":                    "give --metastore",
		"run --nope":             "unknown flag",
		"run --sink":             "needs an argument",
		"run stray":              "no arguments",
		"run --after -1":         "not an event id",
		"run --allow-replay":     "add --after",
		"run --config none.yaml": "none.yaml: cannot read",
		"events":                 "give --metastore",
		"verify":                 "give --metastore",
		"reconcile":              "give --metastore",
		"run --snapshot=maybe":   "not a switch",
		"replay":                 "one file",
		"replay none.jsonl":      "no such file",
		"replay .":               "is a folder",
		"version x":              "no arguments",
	} {
		t.Run(line, func(t *testing.T) {
			assert.Empty(t, call(t, strings.Fields(line)...).expect(t, 2, want).stdout)
			assert.NoFileExists(t, "hmsbridge.db")
		})
	}
}

func TestLogForms(t *testing.T) {
	t.Setenv("HMSBRIDGE_SNK", "x")
	call(t, "replay", "-").expect(t, 0, `{"level":"warn"`, "did you mean HMSBRIDGE_SINK?")
	call(t, "replay", "-", "--log-format", "text").expect(t, 0, "WRN HMSBRIDGE_SNK")
	assert.Empty(t, call(t, "replay", "-", "--log-level", "error").expect(t, 0).stderr)
}

func TestFirstSignalCancelsAndSecondAborts(t *testing.T) {
	signals, aborted := make(chan os.Signal), make(chan struct{})
	ctx := untilSignal(signals, func() { close(aborted) })
	require.NoError(t, ctx.Err())
	signals <- syscall.SIGTERM
	<-ctx.Done()
	select {
	case <-aborted:
		t.Fatal("aborted by the first signal")
	case signals <- syscall.SIGINT:
		<-aborted
	}
}
