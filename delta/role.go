package delta

import "slices"

// Role is a figure that a [Profile] can give sources for.
type Role string

const (
	roleRequests        Role = "requests"
	roleInputTokens     Role = "input_tokens"
	rolePrefillTokens   Role = "prefill_tokens"
	roleCachedTokens    Role = "cached_tokens"
	roleGeneratedTokens Role = "generated_tokens"
	rolePreemptions     Role = "preemptions"
	roleRefused         Role = "refused"
	rolePossiblyRefused Role = "possibly_refused"
	roleFailed          Role = "failed"
	roleErrors          Role = "errors"
	roleAborted         Role = "aborted"
	roleStarted         Role = "started"
	roleAccepted        Role = "accepted"
	roleSamples         Role = "samples"
	roleSampledRequests Role = "sampled_requests"
	roleSteps           Role = "steps"
	rolePrefixHits      Role = "prefix_cache_hits"
	rolePrefixQueries   Role = "prefix_cache_queries"
	roleDraftTokens     Role = "draft_tokens"
	roleAcceptedTokens  Role = "accepted_draft_tokens"
	roleHostLookups     Role = "host_cache_lookups"
	roleHostHits        Role = "host_cache_hits"
	roleHostAdmitted    Role = "host_cache_admitted"
	roleHostNoMatch     Role = "host_cache_no_match"
	roleHostFetched     Role = "host_cache_fetched"
	roleHostTokens      Role = "host_cache_reused_tokens"
	roleHostBytesIn     Role = "host_cache_bytes_in"
	roleHostBytesOut    Role = "host_cache_bytes_out"

	roleRunning           Role = "running"
	roleWaiting           Role = "waiting"
	roleWaitingByReason   Role = "waiting_by_reason"
	roleKVUsage           Role = "kv_cache_usage"
	roleKVTokens          Role = "kv_cache_tokens"
	roleKVBytes           Role = "kv_cache_bytes"
	roleModelBytes        Role = "model_bytes"
	roleGateUsage         Role = "gate_usage"
	roleAcceptance        Role = "draft_acceptance"
	roleRecentPreemptions Role = "recent_preemptions"
	roleUptime            Role = "uptime"

	roleQueueTime      Role = "request_queue"
	rolePrefillTime    Role = "request_prefill"
	roleDecodeTime     Role = "request_decode"
	roleArrivalLatency Role = "arrival_latency"
	roleTokenGap       Role = "inter_token_latency"
)

var (
	workRoles    = []Role{roleRequests, roleInputTokens, rolePrefillTokens, roleGeneratedTokens}
	counterRoles = slices.Concat(workRoles, []Role{
		roleCachedTokens, rolePreemptions, roleRefused, rolePossiblyRefused, roleFailed, roleErrors,
		roleAborted, roleStarted, roleAccepted, roleSamples, roleSampledRequests, roleSteps,
		rolePrefixHits, rolePrefixQueries, roleDraftTokens, roleAcceptedTokens,
		roleHostLookups, roleHostHits, roleHostAdmitted, roleHostNoMatch, roleHostFetched,
		roleHostTokens, roleHostBytesIn, roleHostBytesOut,
	})
	gaugeRoles = []Role{
		roleRunning, roleWaiting, roleWaitingByReason, roleKVUsage, roleKVTokens, roleKVBytes,
		roleModelBytes, roleGateUsage, roleAcceptance, roleRecentPreemptions, roleUptime,
	}
	peakRoles      = []Role{roleRunning, roleWaiting, roleWaitingByReason, roleKVUsage}
	sizeRoles      = []Role{roleKVTokens, roleKVBytes, roleModelBytes}
	phaseRoles     = []Role{roleQueueTime, rolePrefillTime, roleDecodeTime}
	histogramRoles = slices.Concat(phaseRoles, []Role{roleArrivalLatency, roleTokenGap})
	allRoles       = slices.Concat(counterRoles, gaugeRoles, histogramRoles)
)
