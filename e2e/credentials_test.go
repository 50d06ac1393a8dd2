package e2e

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"cellmeter/internal/testrig/scripted"
)

const secret = "hunter2"

var basicPair = base64.StdEncoding.EncodeToString([]byte("me:" + secret))

func needsKey(w http.ResponseWriter, r *http.Request) bool {
	header := r.Header.Get("Authorization")
	if header == "Bearer "+secret || header == "Basic "+basicPair || r.URL.Query().Get("key") == secret {
		return false
	}
	http.Error(w, "no key", http.StatusUnauthorized)
	return true
}

func echoes(status int, format string) scripted.Intercept {
	return func(w http.ResponseWriter, r *http.Request) bool {
		_, password, _ := r.BasicAuth()
		w.WriteHeader(status)
		fmt.Fprintf(w, format, r.URL.String()+" "+r.Header.Get("Authorization")+" "+password)
		return true
	}
}

func TestCredentialsWorkAndAreNeverStored(t *testing.T) {
	for name, c := range map[string]struct{ env, flag, file, user, query string }{
		"bearer from a file":          {flag: "--bearer-token-file", file: secret + "\n"},
		"bearer from the environment": {env: "CELLMETER_BEARER_TOKEN=" + secret},
		"basic from a file":           {flag: "--basic-auth-file", file: "\ufeffme:" + secret + "\r\n"},
		"basic from the environment":  {env: "CELLMETER_BASIC_AUTH=me:" + secret},
		"a user in the URL":           {user: "me:" + secret + "@"},
		"a query in the URL":          {query: "/metrics?key=" + secret},
	} {
		t.Run(name, func(t *testing.T) {
			u, engine := newUser(t), scripted.Start(t, vllm{}.Page())
			engine.Intercept(needsKey)
			address := strings.Replace(engine.URL, "//", "//"+c.user, 1) + c.query
			flags := only(address)
			if u.env = strings.Fields(c.env); c.flag != "" {
				flags = append(flags, c.flag, u.write("key", c.file))
			}
			p := u.startRun("run", flags, "echo ready; cat # --api-key "+secret)
			for _, failure := range []scripted.Intercept{echoes(401, "%s"), echoes(500, "%s"), echoes(200, "<html>%s</html>"), scripted.HangUp} {
				engine.Intercept(failure)
				goal := engine.Requests("/metrics") + 3
				scripted.Await(t, "failed scrapes", func() bool { return engine.Requests("/metrics") >= goal })
			}
			engine.Intercept(needsKey)
			if r := p.wait().exits(0, "gap"); strings.Contains(r.stderr, secret) {
				t.Errorf("the terminal shows the credential:\n%s", r.stderr)
			}
			u.wantNotStored("run", secret, basicPair)

			u.cellmeter(command("begin pair", flags, "")...).exits(0)
			u.wantNotStored("pair", secret, basicPair)
			engine.Set(vllm{Requests: 2}.Page())
			end := []string{"end", "pair", "--format", "json"}
			if address != engine.URL {
				u.cellmeter(end...).exits(1, "--engine")
				end = append(end, "--engine", address)
			}
			u.cellmeter(end...).exits(0).holds(`{"metrics": {"requests": {"value": 2}}}`)
			u.wantSoundEvidence("pair")
			u.wantNotStored("pair", secret, basicPair)
		})
	}
}

func TestEndWithoutTheKeyLeavesTheCellOpen(t *testing.T) {
	u, engine := newUser(t), scripted.Start(t, vllm{}.Page())
	engine.Intercept(needsKey)
	u.cellmeter(command("begin c", only(engine.URL), "")...).exits(1, "401", "--bearer-token-file")
	key := []string{"CELLMETER_BEARER_TOKEN=" + secret}
	u.env = key
	u.cellmeter(command("begin c", only(engine.URL), "")...).exits(0)
	u.env = nil
	u.cellmeter("end", "c", "--settle-timeout", "0").exits(1, "401")
	u.env = key
	u.cellmeter("end", "c", "--format", "json").exits(0).holds(`{"valid": true, "findings": []}`)
	u.wantSoundEvidence("c")
}

func TestTLS(t *testing.T) {
	u, engine := newUser(t), scripted.StartTLS(t, vllm{}.Page())
	authority := u.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: engine.Certificate().Raw})))
	u.cellmeter(command("run untrusted", only(engine.URL), "-- true")...).exits(1, "certificate")
	u.cellmeter(command("run unchecked", only(engine.URL, "--insecure-skip-verify"), "-- true")...).exits(0)
	u.cellmeter(command("begin trusted", only(engine.URL, "--ca-file", authority), "")...).exits(0)
	u.cellmeter("end", "trusted").exits(0)
}
