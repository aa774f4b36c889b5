package apachetest

import "os"

const (
	// ClassPath holds Debian's ZooKeeper server, client and tools, and a logger that writes to standard error.
	ClassPath = "/usr/share/java/zookeeper.jar:" + nettyJars + ":" + loggerJars

	// The manifest of Debian's zookeeper.jar leaves these out.
	nettyJars = "/usr/share/java/netty-codec.jar:/usr/share/java/netty-resolver.jar:" +
		"/usr/share/java/netty-transport-native-unix-common.jar"
	loggerJars = "/usr/share/java/slf4j-api.jar:/usr/share/java/slf4j-simple.jar"
)

// ChosenClassPath is ClassPath with the ZooKeeper in ZOOKEEPER_CLASSPATH, if that is set, in place of Debian's.
func ChosenClassPath() string {
	if chosen := os.Getenv("ZOOKEEPER_CLASSPATH"); chosen != "" {
		return chosen + ":" + loggerJars
	}
	return ClassPath
}
