package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// BaseJava is the one Java release that every developer is expected to have.
const BaseJava = 17

// jvm is a Java installation and a class path to run on it.
type jvm struct {
	major     int
	home      string
	classpath []string
}

// javaApp returns a JVM of that release with the jars of an embedded POM.
func javaApp(major int, pom string) (jvm, error) {
	home, err := javaHome(major)
	if err != nil {
		return jvm{}, err
	}
	lib, err := mavenJars(pom)
	if err != nil {
		return jvm{}, err
	}
	return jvm{major: major, home: home, classpath: jarsIn(lib)}, nil
}

// jarsIn lists jars by name. Hive's hold duplicate classes, and Java expands a
// wildcard in an order that differs between file systems.
func jarsIn(dir string) []string {
	jars, _ := filepath.Glob(filepath.Join(dir, "*.jar"))
	return jars
}

// with returns a JVM whose class path starts with the entries.
func (j jvm) with(entries ...string) jvm {
	j.classpath = slices.Concat(entries, j.classpath)
	return j
}

// withSource compiles an embedded class against the class path and adds it.
func (j jvm) withSource(class string) (jvm, error) {
	file := class + ".java"
	source := asset("java/" + file)
	dir, err := cached(keyed("classes/"+class, source, j.joinedClasspath()), func(dir string) error {
		home, err := javaHome(BaseJava)
		if err != nil {
			return err
		}
		if err := writeFiles(dir, map[string]string{file: source}); err != nil {
			return err
		}
		_, err = output(exec.Command(filepath.Join(home, "bin", "javac"), "--release", "8", "-proc:none",
			"-cp", j.joinedClasspath(), filepath.Join(dir, file)), 2*time.Minute)
		return err
	})
	return j.with(dir), err
}

func (j jvm) joinedClasspath() string {
	return strings.Join(j.classpath, string(os.PathListSeparator))
}

// quickStart trades peak speed, which a short-lived JVM never reaches, for less
// work at start.
var quickStart = []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx1g"}

// FullSpeed has the flags of a server whose speed is measured, or compared with.
var FullSpeed = []string{"-XX:TieredStopAtLevel=4", "-Xms1g", "-Xmx2g"}

// command runs a main class in dir. Later flags override earlier ones.
func (j jvm) command(dir string, flags []string, mainAndArgs ...string) *exec.Cmd {
	common := []string{
		"-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote", "-XX:-UsePerfData",
		"-Djava.net.preferIPv4Stack=true", "-Dfile.encoding=UTF-8", "-Djava.io.tmpdir=" + dir,
	}
	if j.major > 8 {
		// Hive reaches into these by reflection, much of it through Kryo.
		for _, pkg := range []string{"lang", "net", "nio", "util", "util.concurrent", "util.concurrent.atomic", "util.regex"} {
			common = append(common, "--add-opens=java.base/java."+pkg+"=ALL-UNNAMED")
		}
	}
	cmd := exec.Command(filepath.Join(j.home, "bin", "java"), slices.Concat(common, flags, mainAndArgs)...)
	cmd.Dir = dir
	// In the environment, hundreds of jars stay out of process listings.
	cmd.Env = append(os.Environ(), "CLASSPATH="+j.joinedClasspath())
	return cmd
}

// javaHome finds a JDK of that release on the machine, or installs one.
func javaHome(major int) (string, error) {
	homes := []string{os.Getenv("JAVA_HOME")}
	if javac, err := exec.LookPath("javac"); err == nil {
		if javac, err = filepath.EvalSymlinks(javac); err == nil {
			homes = append(homes, filepath.Dir(filepath.Dir(javac)))
		}
	}
	for _, pattern := range []string{
		"/usr/lib/jvm/*",
		"/Library/Java/JavaVirtualMachines/*/Contents/Home",
		"/opt/homebrew/opt/openjdk*/libexec/openjdk.jdk/Contents/Home",
		os.ExpandEnv("$HOME/.sdkman/candidates/java/*"),
	} {
		matches, _ := filepath.Glob(pattern)
		homes = append(homes, matches...)
	}
	for _, home := range homes {
		if jdkRelease(home) == major {
			return home, nil
		}
	}
	prefix, err := condaPackage("openjdk", strconv.Itoa(major))
	if err != nil {
		return "", fmt.Errorf("no JDK %d is installed: %w", major, err)
	}
	return prefix, nil
}

var javaVersion = regexp.MustCompile(`(?m)^JAVA_VERSION="(?:1\.)?(\d+)`)

// jdkRelease returns 0 where home is no JDK.
func jdkRelease(home string) int {
	release, _ := os.ReadFile(filepath.Join(home, "release"))
	match := javaVersion.FindSubmatch(release)
	if match == nil || !exists(filepath.Join(home, "bin", "javac")) {
		return 0
	}
	major, _ := strconv.Atoi(string(match[1]))
	return major
}
