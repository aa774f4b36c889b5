package wire

import (
	"bytes"
	"unicode/utf8"
)

// ValidPath reports whether path can name a node: it starts with a slash, has no
// empty, "." or ".." segment, and holds only characters that ZooKeeper allows.
func ValidPath(path []byte) bool {
	if len(path) == 0 || path[0] != '/' {
		return false
	}
	if len(path) == 1 {
		return true
	}
	start := 1
	for i := 1; i < len(path); {
		switch c := path[i]; {
		case c > '/' && c < 0x7f:
			i++
		case c == '/':
			if !validName(path[start:i]) {
				return false
			}
			i++
			start = i
		default:
			r, size := utf8.DecodeRune(path[i:])
			if r < 0x20 || r >= 0x7f && r <= 0x9f || r >= 0xd800 && r <= 0xf8ff || r >= 0xfff0 {
				return false
			}
			i += size
		}
	}
	return validName(path[start:])
}

func validName(name []byte) bool {
	return len(name) > 0 && string(name) != "." && string(name) != ".."
}

// SplitPath returns the parent and the last name of a path that has a slash.
func SplitPath(path []byte) (parent, name []byte) {
	i := bytes.LastIndexByte(path, '/')
	return path[:max(i, 1)], path[i+1:]
}

// IsWithin reports whether path is root or lies below it.
func IsWithin(path, root []byte) bool {
	return bytes.HasPrefix(path, root) && (len(root) == 1 || len(path) == len(root) || path[len(root)] == '/')
}
