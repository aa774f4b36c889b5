package config

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// jvmFlagSettings returns the -D flags that ZooKeeper's start script would pass
// and that matter here. It warns of any other that might have bearing on security.
func (l *loader) jvmFlagSettings(environ []string) (settings []Setting) {
	for _, variable := range []string{"SERVER_JVMFLAGS", "JVMFLAGS"} {
		for flag := range strings.FieldsSeq(valueOf(variable, environ)) {
			property, isProperty := strings.CutPrefix(flag, "-D")
			key, value, _ := strings.Cut(property, "=")
			switch {
			case !isProperty:
			case key == "skipACL":
				l.warnOfMisplacedSkipACL(key)
			case l.matters(strings.TrimPrefix(key, "zookeeper.")):
				l.infof("%.80q is set by JVMFLAGS or SERVER_JVMFLAGS", key)
				settings = append(settings, Setting{key, value})
			case l.isWorthAWarning(key):
				l.warnf("the flag %.80q in %s is ignored", "-D"+key, variable)
			}
		}
	}
	return settings
}

// isWorthAWarning reports whether a property is ZooKeeper's and not known to be harmless,
// or is one of Java's for security.
func (l *loader) isWorthAWarning(property string) bool {
	key, isZooKeepers := strings.CutPrefix(property, "zookeeper.")
	if isZooKeepers {
		forLogs := strings.Fields("log.* root.logger console.* tracelog.* auditlog.*")
		return !keyListed(l.ignoredKeys, key) && !keyListed(forLogs, key)
	}
	forSecurity := strings.Fields("java.security.* javax.net.ssl.* javax.security.* jdk.tls.* com.sun.net.ssl.* ocsp.*")
	return l.matters(key) || keyListed(forSecurity, key) && key != "java.security.egd"
}

// warnOfUnreadFlags looks in the other places where ZooKeeper may get its flags. They are not obeyed,
// since a script would have to be run, and a variable may be meant for another program.
func (l *loader) warnOfUnreadFlags(configDir string, environ []string) {
	for _, variable := range strings.Fields("JAVA_OPTS JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS _JAVA_OPTIONS KAFKA_OPTS") {
		l.warnOfFlagsIn(variable, valueOf(variable, environ))
	}
	for _, script := range []string{"java.env", "zookeeper-env.sh", "environment"} {
		path := filepath.Join(configDir, script)
		if text, err := readText(path); err == nil {
			l.warnOfFlagsIn(path, regexp.MustCompile(`(?m)^\s*#.*$`).ReplaceAllString(text, ""))
		}
	}
}

func (l *loader) warnOfFlagsIn(place, text string) {
	flag := regexp.MustCompile(`(?:^|[\s"'=])-D([\w.-]{1,80})`)
	var unread []string
	for _, match := range flag.FindAllStringSubmatch(text, -1) {
		property := match[1]
		_, isSet := l.given[strings.TrimPrefix(property, "zookeeper.")]
		if !isSet && l.isWorthAWarning(property) && !slices.Contains(unread, property) {
			unread = append(unread, property)
		}
		if len(unread) == maxUnknownKeyNotices {
			break
		}
	}
	if len(unread) > 0 {
		l.warnf("%s is not read, and has the flags %q; put those that the server needs in zoo.cfg", place, unread)
	}
}

func valueOf(variable string, environ []string) string {
	for _, pair := range slices.Backward(environ) {
		if value, found := strings.CutPrefix(pair, variable+"="); found {
			return value
		}
	}
	return ""
}
