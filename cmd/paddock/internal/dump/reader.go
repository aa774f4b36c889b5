package dump

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/paddock/paddock/wire"
)

// maxLineBytes fits the largest node that a server can hold, in base64.
const maxLineBytes = 64 << 20

// Reader reads and checks a dump.
type Reader struct {
	Header Header

	lines *bufio.Scanner
	line  int
	nodes int
}

// NewReader reads the header.
func NewReader(in io.Reader) (*Reader, error) {
	r := &Reader{lines: bufio.NewScanner(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))}
	r.lines.Buffer(nil, maxLineBytes)
	line, err := r.nextLine()
	if errors.Is(err, io.EOF) {
		return nil, errors.New("the dump is empty")
	} else if err != nil {
		return nil, err
	}
	h := &r.Header
	switch {
	case json.Unmarshal(line, h) != nil || h.Format != formatName:
		return nil, errors.New("this is not what paddock dump writes; a backup is for paddock restore")
	case h.Version != formatVersion:
		return nil, fmt.Errorf("the dump has version %d, and this release reads version %d", h.Version, formatVersion)
	case !wire.ValidPath([]byte(h.Root)):
		return nil, r.fault(fmt.Errorf("the root %.200q is not a path", h.Root))
	}
	return r, nil
}

func (r *Reader) nextLine() ([]byte, error) {
	for r.lines.Scan() {
		r.line++
		if line := bytes.TrimSpace(r.lines.Bytes()); len(line) > 0 {
			return line, r.lines.Err()
		}
	}
	switch err := r.lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("line %d of the dump is over %d MiB", r.line+1, maxLineBytes>>20)
	case err != nil:
		return nil, err
	}
	return nil, io.EOF
}

func (r *Reader) fault(err error) error { return fmt.Errorf("line %d of the dump: %w", r.line, err) }

// Next returns the next node, or io.EOF after a sound trailer.
func (r *Reader) Next() (Node, error) {
	line, err := r.nextLine()
	if errors.Is(err, io.EOF) {
		return Node{}, fmt.Errorf("the dump is cut short after line %d", r.line)
	} else if err != nil {
		return Node{}, err
	}
	var fields struct {
		Node
		Trailer
	}
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields() // a misspelt one would lose its value unnoticed
	err = decoder.Decode(&fields)
	switch {
	case err != nil:
	case !utf8.Valid(line) || decoder.InputOffset() < int64(len(line)):
		err = errors.New("it is not one JSON object in UTF-8")
	case fields.End && fields.Path == "":
		return Node{}, r.finish(fields.Trailer)
	case r.nodes == 0 && fields.Path != r.Header.Root:
		err = fmt.Errorf("the first node must be the root, %.200q", r.Header.Root)
	default:
		err = fields.check(r.Header.Root)
	}
	if err != nil {
		return Node{}, r.fault(err)
	}
	r.nodes++
	return fields.Node, nil
}

func (r *Reader) finish(t Trailer) error {
	if t.Nodes != nil && *t.Nodes != r.nodes {
		const format = "the dump has %d nodes, but its last line says %d; after an edit, take \"nodes\" out of that line"
		return fmt.Errorf(format, r.nodes, *t.Nodes)
	}
	if _, err := r.nextLine(); err != nil {
		return err
	}
	return r.fault(errors.New("it follows the dump's end"))
}

// Check reads a whole dump.
func Check(in io.Reader) error {
	r, err := NewReader(in)
	for err == nil {
		_, err = r.Next()
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
