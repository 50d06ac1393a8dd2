package scrape

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
)

// locate finds the metrics page and returns its first scrape.
//
// TensorRT-LLM decides the order. Its metrics are at /prometheus/metrics, and
// a GET of its /metrics takes iteration statistics away from other readers.
func (c *Client) locate(ctx context.Context) (Result, error) {
	given := c.url
	root, ok := serverRoot(given)
	if !ok {
		return c.scrape(ctx)
	}
	path := strings.TrimRight(given.Path, "/")
	namedPrometheus, namedMetrics := strings.HasSuffix(path, "/prometheus/metrics"), strings.HasSuffix(path, "/metrics")

	c.url = below(root, "/prometheus/metrics")
	result, err := c.scrape(ctx)
	var status *StatusError
	var content *contentError
	switch {
	case err == nil:
		if namedPrometheus || !namedMetrics || bytes.Contains(result.Body, []byte("trtllm_")) {
			return result, nil
		}
	case errors.Is(err, ErrEmpty):
		if c.isTensorRT(ctx, root) {
			c.startsEmpty = true
			return c.scrape(ctx)
		}
	case errors.As(err, &status):
		if status.Code == http.StatusNotFound && status.fromFastAPI && c.isTensorRT(ctx, root) {
			return Result{}, errors.New("TensorRT-LLM serves no Prometheus metrics here: set return_perf_metrics: true and enable_iter_perf_stats: true in its options")
		}
		if status.Code >= http.StatusInternalServerError && c.isTensorRT(ctx, root) {
			return Result{}, err
		}
	case !errors.As(err, &content):
		c.url = given // the server did not answer, so no path is at fault
		return Result{}, err
	}
	if namedPrometheus {
		return Result{}, err
	}
	c.url = below(root, "/metrics")
	return c.scrape(ctx)
}

func (c *Client) isTensorRT(ctx context.Context, root *url.URL) bool {
	if _, err := c.get(ctx, below(root, "/v1/models")); err != nil {
		return false
	}
	var models struct {
		Data []struct {
			OwnedBy string `json:"owned_by"`
		}
	}
	return json.Unmarshal(c.body.Bytes(), &models) == nil && len(models.Data) > 0 && models.Data[0].OwnedBy == "tensorrt_llm"
}
