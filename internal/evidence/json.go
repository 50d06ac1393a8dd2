package evidence

import (
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"os"
)

// DocumentFormat keeps the v1 semantics that evidence format 1 was written with, such as those of omitempty.
var DocumentFormat = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false), jsontext.WithIndent("  "))

// EncodeJSON formats a document as cellmeter stores and prints it.
func EncodeJSON(value any) ([]byte, error) {
	text, err := json.Marshal(value, DocumentFormat)
	return append(text, '\n'), err
}

// WriteJSON stores a document so that no reader can see it half done. It streams, since a summary can be tens of megabytes.
func WriteJSON(path string, value any) error {
	return writeWhole(path, func(w io.Writer) error {
		return json.MarshalEncode(jsontext.NewEncoder(w, DocumentFormat), value)
	})
}

// DecodeJSON is the v1 json.Unmarshal in one pass.
func DecodeJSON(text []byte, value any) error {
	return json.Unmarshal(text, value, jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false))
}

func readJSON(path string, value any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := DecodeJSON(text, value); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
