package results

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
)

// object is one top-level JSON object, which may span lines.
type object struct {
	text []byte
	line int
	keys [][]byte // of a file's first and last object, which tell its format
}

// splitObjects finds the objects of a JSON or JSON Lines file without decoding them.
func splitObjects(text []byte) (objects []object, err error) {
	for line := 1; ; {
		rest := bytes.TrimLeft(text, " \t\r\n\ufeff") // files joined by cat keep their byte order marks
		line += countLines(text[:len(text)-len(rest)])
		if len(rest) == 0 {
			return objects, nil
		}
		o := object{line: line}
		if rest[0] == '[' {
			return nil, o.errorf("expected a JSON object, not a list; jq -c '.[]' turns a list into JSON Lines")
		}
		if rest[0] != '{' {
			return nil, o.errorf("expected a JSON object, starting with {; give the saved result file, not the tool's printed output or a CSV")
		}
		size, closed := o.scan(rest)
		if !closed {
			return nil, o.decode(&struct{}{})
		}
		if len(objects) > 1 {
			objects[len(objects)-1].keys = nil // they outweigh a short line
		}
		objects, text, line = append(objects, o), rest[size:], line+countLines(rest[:size])
	}
}

// scan takes the object that text starts with, and turns Python's NaN and Infinity into null.
func (o *object) scan(text []byte) (size int, closed bool) {
	var name, rewritten []byte
	copied := 0
	for depth := 0; size < len(text) && !closed; size++ {
		switch text[size] {
		case '{':
			depth++
		case '}':
			depth--
			closed = depth == 0
		case '"':
			start := size + 1
			for size = start; size < len(text) && text[size] != '"'; size++ {
				if text[size] == '\\' {
					size++
				}
			}
			name = text[start:min(size, len(text))]
		case ':':
			if depth == 1 {
				o.keys = append(o.keys, name)
			}
		case 'N', 'I', '-':
			for _, word := range [...]string{"NaN", "Infinity", "-Infinity"} {
				if bytes.HasPrefix(text[size:], []byte(word)) {
					rewritten = append(append(rewritten, text[copied:size]...), "null"...)
					copied = size + len(word)
					size = copied - 1
					break
				}
			}
		}
	}
	size = min(size, len(text))
	if o.text = text[:size]; rewritten != nil {
		o.text = append(rewritten, text[copied:size]...)
	}
	return size, closed
}

func (o object) has(keys ...string) bool {
	for _, key := range keys {
		if !slices.ContainsFunc(o.keys, func(k []byte) bool { return string(k) == key }) {
			return false
		}
	}
	return true
}

// Harnesses repeat keys and cut UTF-8 sequences in generated text, and neither changes a figure.
var decodeOptions = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), json.MatchCaseInsensitiveNames(true))

// decode unmarshals the object. Its errors are stored as evidence, so they quote no string from the file.
func (o object) decode(into any) error {
	err := json.Unmarshal(o.text, into, decodeOptions)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		content := len(bytes.TrimSpace(o.text))
		if errors.Is(err, io.ErrUnexpectedEOF) || int(syntax.ByteOffset) >= content {
			return o.at(content).errorf("the file ends in the middle of a JSON object; the load generator may have been killed while writing it")
		}
		at := o.at(int(syntax.ByteOffset))
		if at.line > o.line {
			return at.errorf("invalid JSON in the object that starts on line %d: %w", o.line, syntax.Err)
		}
		return at.errorf("invalid JSON: %w", syntax.Err)
	}
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		offset := int(wrong.ByteOffset)
		return o.at(offset).errorf("%s must be %s, not %s", formatField(wrong.JSONPointer), describeType(wrong.GoType), describeValue(o.text[offset:]))
	}
	return err
}

// formatField joins the names in a pointer with dots, without its list indices.
func formatField(pointer jsontext.Pointer) string {
	isIndex := func(token string) bool { return strings.Trim(token, "0123456789") == "" }
	return strings.Join(slices.DeleteFunc(slices.Collect(pointer.Tokens()), isIndex), ".")
}

// describeValue returns the number or literal at the start of text, or else the type of the value there.
func describeValue(text []byte) string {
	token, _ := jsontext.NewDecoder(bytes.NewBuffer(text), decodeOptions).ReadToken()
	switch token.Kind() {
	case '"':
		return "a string"
	case '{':
		return "an object"
	case '[':
		return "a list"
	}
	return fmt.Sprintf("%.30s", token)
}

func describeType(t reflect.Type) string {
	switch t {
	case reflect.TypeFor[count]():
		return countDescription
	case reflect.TypeFor[measure]():
		return measureDescription
	}
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		return "an object"
	case reflect.Slice:
		return "a list"
	case reflect.Bool:
		return "true or false"
	case reflect.String:
		return "a string"
	}
	return "a whole number"
}

// at returns the place of an offset in the object, for an error.
func (o object) at(offset int) object {
	return object{line: o.line + countLines(o.text[:max(0, min(offset, len(o.text)))])}
}

func (o object) errorf(format string, args ...any) error {
	return fmt.Errorf("line %d: %w", o.line, fmt.Errorf(format, args...))
}

func countLines(text []byte) int { return bytes.Count(text, []byte("\n")) }
