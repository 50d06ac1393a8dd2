package scrape

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"cellmeter/delta"
)

// ErrEmpty is the error of a scrape with no content.
var ErrEmpty = errors.New("it was empty: it held no metrics")

// checkFormat names the documents that people get in place of a scrape.
func checkFormat(body []byte) error {
	body = bytes.TrimSpace(body)
	switch {
	case len(body) == 0:
	case body[0] == '<' && strings.HasPrefix(http.DetectContentType(body), "text/html"):
		return notMetrics("an HTML page", body)
	case (body[0] == '{' || body[0] == '[') && json.Valid(body):
		return notMetrics("JSON", body)
	}
	return nil
}

// checkContent tells a damaged scrape from some other text, of which a line
// such as "Total 5" may parse by chance.
func checkContent(page *delta.Page) error {
	if len(page.Bad) == 0 || len(page.Types) > 0 {
		return nil
	}
	labelled := func(b delta.BadLine) bool { return b.Series != nil && strings.ContainsAny(b.Series.Key, "_:{") }
	if len(page.Samples) == 0 && !slices.ContainsFunc(page.Bad, labelled) || len(page.Bad) > 10+4*len(page.Samples) {
		first := []byte(page.Bad[0].Text)
		if !utf8.Valid(first) || bytes.IndexByte(first, 0) >= 0 {
			return errors.New("it held binary data, not Prometheus metrics")
		}
		return notMetrics("other text", first)
	}
	return nil
}

func isEmpty(page *delta.Page) bool { return len(page.Samples)+len(page.Types)+len(page.Bad) == 0 }

// contentError quotes what a body held. The quote stays apart from the
// description so that a client can take credentials out before it is shortened.
type contentError struct{ description, quote string }

func notMetrics(what string, body []byte) error {
	return quoting("it held "+what+", not Prometheus metrics", body)
}

func quoting(description string, body []byte) *contentError {
	const kept = 16 << 10
	return &contentError{description, string(body[:min(len(body), kept)])}
}

func (e *contentError) Error() string {
	quote := strings.Join(strings.Fields(e.quote), " ")
	if quote == "" {
		return e.description
	}
	return fmt.Sprintf("%s: %#.140q", e.description, quote)
}
