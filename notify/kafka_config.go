package notify

import (
	"context"
	"crypto/tls"
	"time"

	"github.com/rs/zerolog"
)

// KafkaConfig configures NewKafka. Only Brokers is required.
type KafkaConfig struct {
	// Brokers are host:port addresses of one cluster.
	Brokers []string
	// Topic must exist. The default is ATLAS_HOOK.
	Topic string
	// MaxMessageBytes caps a record with Kafka's overhead: from 1,024 bytes to
	// 64 MiB, by default 1,000,000. A lower limit of the topic wins.
	MaxMessageBytes int
	// Uncompressed turns off the gzip of record batches, for a broker that refuses it.
	Uncompressed bool
	// Timeout bounds connecting and the wait for each acknowledgement. The
	// default is 30 s.
	Timeout time.Duration
	// ClientID names this client to the brokers. The default is hmsbridge.
	ClientID string
	// TLS, if set, is called for each new connection, so it may read files that
	// are rotated. An empty ServerName stands for the broker's host.
	TLS func() (*tls.Config, error)
	// SASL, if set, returns a new Mechanism for each connection to a broker's
	// host. A connection is replaced before the broker ends its session. TLS and
	// SASL may be called concurrently.
	SASL func(ctx context.Context, host string) (Mechanism, error)
	// Logger is silent by default.
	Logger zerolog.Logger
}
