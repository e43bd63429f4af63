package rig

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"
)

const hiveBridgePOM = "atlas-hive-bridge"

// hiveBridgeNeeds matches the jars in Atlas's war that its Hive hooks and importer load.
var hiveBridgeNeeds = []string{
	"atlas-intg-*", "atlas-notification-*", "atlas-common-*", "atlas-client*", "kafka*", "scala-library-*",
	"commons-configuration-1.10*", "jersey-json-*", "jersey-multipart-*", "jackson-jaxrs-*", "jsr311-api-*",
}

// StockHook returns the server options of a [Hive31] metastore that runs the
// metastore hook of Atlas 2.1.0, which writes to [HookTopic] on that broker.
func StockHook(t T, kafka *Kafka, namespace string) HiveOptions {
	t.Helper()
	jars, err := hiveBridgeJars()
	must(t, err)
	return HiveOptions{
		Settings: Settings{"hive.metastore.event.listeners": "org.apache.atlas.hive.hook.HiveMetastoreHookImpl"},
		Files: map[string]string{atlasProperties: Settings{
			"atlas.metadata.namespace":      namespace,
			"atlas.kafka.bootstrap.servers": kafka.Addr,
		}.properties()},
		Classpath: jars,
	}
}

// StockImporter prepares the importer of Atlas 2.1.0 for a [Hive31] metastore.
// Each call of the result imports one database, in a JVM of its own.
func (m *Metastore) StockImporter(t T, atlas *Atlas, namespace string) func(database string) {
	t.Helper()
	jars, err := hiveBridgeJars()
	must(t, err)
	java := m.java
	java.classpath = slices.Concat(java.classpath, jars)
	java, err = java.withSource("StockImporter")
	must(t, err)
	command, err := m.configure("importer", java, Settings{"hive.metastore.uris": m.URI}, HiveOptions{
		Files:    map[string]string{atlasProperties: Settings{"atlas.metadata.namespace": namespace}.properties()},
		JVMFlags: FullSpeed,
	})
	must(t, err)
	return func(database string) {
		t.Helper()
		_, err := output(command("StockImporter", atlas.URL, atlas.User, atlas.Password, database), time.Hour)
		must(t, err)
	}
}

func hiveBridgeJars() ([]string, error) {
	lib, err := mavenJars(hiveBridgePOM)
	if err != nil {
		return nil, err
	}
	webapp, err := atlasWebapp()
	if err != nil {
		return nil, err
	}
	jars := jarsIn(lib)
	for _, pattern := range hiveBridgeNeeds {
		matches, _ := filepath.Glob(filepath.Join(webapp, "WEB-INF", "lib", pattern))
		if len(matches) == 0 {
			return nil, fmt.Errorf("no jar in %s matches %s", webapp, pattern)
		}
		jars = append(jars, matches...)
	}
	return jars, nil
}
