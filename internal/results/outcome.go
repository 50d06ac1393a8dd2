package results

import (
	"net/http"
	"strconv"
	"strings"

	"cellmeter/delta"
)

// statusOverloaded is not in the HTTP standard. Dynamo uses it.
const statusOverloaded = 529

// failureByStatus classifies a request that did not complete. Only an error status proves the cause:
// an engine can also turn a request away by closing the connection, or within a stream that began with 200.
func failureByStatus(status int64) delta.ClientOutcome {
	switch {
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable, status == statusOverloaded:
		return delta.ClientRefused
	case status >= 400 && status < 600:
		return delta.ClientFailed
	}
	return delta.ClientUnexplained
}

// failureByMessage classifies by the status that a message starts with: vLLM writes the reason phrase,
// SGLang adds the body to it, and Python's urllib writes "HTTP Error 429: …".
// A number further on proves nothing, since a traceback is full of line numbers.
func failureByMessage(message string) delta.ClientOutcome {
	head, _, _ := strings.Cut(strings.TrimSpace(message), ":")
	code, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(head, "HTTP "), "Error "), " ")
	if status, err := strconv.ParseInt(code, 10, 64); err == nil {
		return failureByStatus(status)
	}
	for status := 400; status < 600 && head != ""; status++ {
		if strings.EqualFold(head, http.StatusText(status)) {
			return failureByStatus(int64(status))
		}
	}
	return delta.ClientUnexplained
}
