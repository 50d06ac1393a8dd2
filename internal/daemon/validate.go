package daemon

import (
	"cmp"
	"time"

	"cellmeter/internal/api"
	"cellmeter/internal/recorder"
)

func badRequest(field string, err error) error {
	if err == nil {
		return nil
	}
	return api.Errorf(api.BadRequest, "%s: %v", field, err)
}

// checkText holds an optional field to the rules of a phase's label.
func checkText(field, text string) error {
	if text != "" && recorder.CheckLabel(text) != nil {
		return api.Errorf(api.BadRequest, "%s is up to 200 bytes of text without control characters", field)
	}
	return nil
}

func checkClaims(claims api.Claims) error {
	if _, unnamed := claims.Labels[""]; unnamed {
		return api.Errorf(api.BadRequest, "labels: a key is empty")
	}
	x := claims.Expect
	for _, total := range []*int64{x.Requests, x.InputTokens, x.GeneratedTokens, x.RefusedRequests, x.WarmupRequests} {
		if total != nil && (*total < 0 || *total >= 1<<53) {
			return api.Errorf(api.BadRequest, "expect: %d is not a total from 0 to 2^53", *total)
		}
	}
	return checkText("phase", claims.Phase)
}

func (c Config) noteOf(call api.Call) (note, error) {
	n := note{RequestID: call.RequestID}
	if call.SettleTimeout != "" {
		timeout, err := ParseDuration(call.SettleTimeout)
		if err != nil {
			return n, badRequest("settle_timeout", err)
		} else if limit := c.Limits.MaxSettleTimeout; timeout > max(limit, c.SettleTimeout) {
			return n, api.Errorf(api.BadRequest, "settle_timeout: %s is over the daemon's limit of %s", timeout, limit)
		}
		n.SettleTimeout = &timeout
	}
	return n, checkText("request_id", call.RequestID)
}

func (c Config) interval(field, text string, hasAuto bool, configured time.Duration) (time.Duration, error) {
	if text == "" {
		return configured, nil
	}
	interval, err := recorder.ParseInterval(text, hasAuto)
	if interval > 0 && interval < c.Limits.MinInterval {
		return 0, api.Errorf(api.BadRequest, "%s: %s is under the daemon's limit of %s", field, interval, c.Limits.MinInterval)
	}
	return min(interval, c.MaxCellAge), badRequest(field, err)
}

func (c Config) noteOfBegin(request api.Begin) (note, error) {
	n, err := c.noteOf(request.Call)
	interval, errInterval := c.interval("interval", request.Interval, true, c.Interval)
	hostInterval, errHost := c.interval("host_interval", request.HostInterval, false, c.HostInterval)
	n.Interval, n.HostInterval, n.SettleTimeout = interval, hostInterval, cmp.Or(n.SettleTimeout, &c.SettleTimeout)
	return n, cmp.Or(err, errInterval, errHost, checkClaims(request.Claims))
}

func (c Config) noteOfMark(request api.Mark) (note, error) {
	n, err := c.noteOf(request.Call)
	n.Label = request.Label
	return n, cmp.Or(err, badRequest("label", recorder.CheckLabel(request.Label)))
}

func (c Config) noteOfEnd(request api.End) (note, error) {
	n, err := c.noteOf(request.Call)
	n.Claims, n.Command, n.Signal, n.ResultsError = request.Claims, request.Command, request.Signal, request.ResultsError
	return n, cmp.Or(err, checkClaims(request.Claims), checkText("signal", request.Signal))
}
