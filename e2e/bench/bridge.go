package bench

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hmsbridge/hmsbridge/e2e/rig"
)

// Where a bridge keeps its state.
type store string

const (
	inFile  store = "state in a file"
	inKafka store = "state in Kafka"
)

// What the bridge logs at the moments that are timed.
const (
	following = "following the metastore"
	repaired  = "the repair is complete"
	stopped   = "stopped"
)

// bridge is the released binary with one state, at its default settings but for env.
type bridge struct {
	lab   *lab
	topic string
	env   []string
}

// atlasBridge publishes a database of the logging metastore, and any others, to Atlas's topic.
func (l *lab) atlasBridge(databases ...string) *bridge {
	l.atlas()
	return l.newBridge(l.logging().URI, rig.SharedKafka(l.t), rig.HookTopic, inFile).following(databases...)
}

// topicBridge publishes to a topic of its own. Nobody consumes that, so it is not paced.
func (l *lab) topicBridge(uri string, state store) *bridge {
	topic := l.newName("sink")
	l.kafka().CreateTopic(l.t, topic, 1, nil)
	return l.newBridge(uri, l.kafka(), topic, state)
}

func (l *lab) newBridge(uri string, kafka *rig.Kafka, topic string, state store) *bridge {
	place := kafka.URL(topic + "_state")
	if state == inFile {
		place = filepath.Join(rig.TempDir(l.t, "state"), "hmsbridge.db")
	}
	b := &bridge{lab: l, topic: topic}
	return b.with("METASTORE", uri).with("SINK", kafka.URL(topic)).with("STATE", place).with("NAMESPACE", l.namespace)
}

// with returns the same bridge under one more setting.
func (b *bridge) with(variable, value string) *bridge {
	return &bridge{b.lab, b.topic, append(slices.Clip(b.env), "HMSBRIDGE_"+variable+"="+value)}
}

func (b *bridge) following(databases ...string) *bridge {
	return b.with("INCLUDE", strings.Join(databases, ".*,")+".*")
}

func (b *bridge) dropTopic() { b.lab.kafka().DeleteTopic(b.lab.t, b.topic) }

// logLine is one line of the bridge's log, with the time since its process was started.
type logLine struct {
	Message                    string
	Events, Messages, Compared int
	took                       time.Duration
}

type process struct {
	lab   *lab
	cmd   *exec.Cmd
	lines chan logLine
	// log is whole once lines is closed.
	log strings.Builder
}

func (b *bridge) start(args ...string) *process {
	l := b.lab
	ctx, cancel := context.WithCancel(context.Background())
	l.t.Cleanup(cancel)
	p := &process{lab: l, cmd: exec.CommandContext(ctx, rig.Binary(l.t), args...), lines: make(chan logLine, 1<<12)}
	p.cmd.Env = append(os.Environ(), b.env...)
	stderr, err := p.cmd.StderrPipe()
	l.must(err)
	began := time.Now()
	l.must(p.cmd.Start())
	go func() {
		defer close(p.lines)
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			line := logLine{took: time.Since(began)}
			fmt.Fprintln(&p.log, lines.Text())
			if json.Unmarshal(lines.Bytes(), &line) == nil {
				p.lines <- line
			}
		}
	}()
	return p
}

// run returns the closing line of a command that ends by itself.
func (b *bridge) run(args ...string) logLine { return b.start(args...).end() }

func (p *process) await(message string) logLine {
	for timeout := time.After(patience); ; {
		select {
		case line, open := <-p.lines:
			if !open {
				p.lab.t.Fatalf("hmsbridge ended without logging %q:\n%s", message, &p.log)
			}
			if line.Message == message {
				return line
			}
		case <-timeout:
			p.lab.t.Fatalf("hmsbridge has not logged %q after %s", message, patience)
		}
	}
}

func (p *process) stop() logLine {
	p.lab.must(p.cmd.Process.Signal(syscall.SIGTERM))
	return p.end()
}

func (p *process) end() logLine {
	last := p.await(stopped)
	for range p.lines {
	}
	if err := p.cmd.Wait(); err != nil {
		p.lab.t.Fatalf("hmsbridge: %v\n%s", err, &p.log)
	}
	return last
}

// megabytes reads a field of Linux's process status: VmRSS is the resident
// memory, and VmHWM its peak. The peak in a child's rusage would count its parent's.
func (p *process) megabytes(field string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	p.lab.must(err)
	_, rest, _ := strings.Cut(string(status), field+":")
	var kibibytes float64
	_, err = fmt.Sscan(rest, &kibibytes)
	p.lab.must(err)
	return kibibytes * 1024 / 1e6
}
