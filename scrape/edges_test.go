package scrape_test

import (
	"net/http"
	"testing"

	"cellmeter/internal/testrig/scripted"
)

func TestOneLineErrorWithStatus200IsAFailedScrape(t *testing.T) {
	for _, body := range []string{"Unauthorized: hunter2\n", "invalid_token hunter2\n", "error: overloaded\n"} {
		engine := scripted.Start(t, scripted.VLLM{}.Page())
		client := newClient(t, engine.URL)
		wantBody(t, client, scripted.VLLM{}.Page())
		engine.Set(body)
		_, err := client.Scrape(t.Context())
		wantError(t, err, "not Prometheus metrics")
	}
}

func TestTensorRTBufferIsNotDrainedWhenItsMetricsFail(t *testing.T) {
	wantUndrained(t, http.StatusInternalServerError, "Internal Server Error", "500")
}
