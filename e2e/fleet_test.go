package e2e

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"cellmeter/internal/testrig/scripted"
)

const fleetPassword, fleetPasswordHash = "fleet-password", "$2a$04$1iAztnwmQUAN9uB8XiUFxOKnO4KGP1Sk1okSwz0MQGrCJuqHtlk5u"

// writeFleetCertificate makes one certificate that is its own authority, and serves daemons and clients alike.
func (u *user) writeFleetCertificate(addresses ...net.IP) {
	public, private, errKey := ed25519.GenerateKey(nil)
	template := &x509.Certificate{IsCA: true, BasicConstraintsValid: true, IPAddresses: addresses, NotAfter: time.Now().Add(time.Hour)}
	template.Subject.CommonName = "fleet"
	certificate, errCertificate := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	if err = errors.Join(errKey, errCertificate, err); err != nil {
		u.t.Fatal(err)
	}
	u.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	u.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
}

func (u *user) tlsHost(name string, ip net.IP, access []string) *servedHost {
	free, err := net.ListenTCP("tcp", &net.TCPAddr{IP: ip})
	if err != nil {
		u.t.Fatal(err)
	}
	h := u.configureHost(name, free.Addr().String(), "web_config_file: web.yaml", u.freshEngine())
	h.address = "https://" + h.address
	free.Close()
	h.start(access...)
	return h
}

func TestFleetOfThreeRecordsOneCellOverTLS(t *testing.T) {
	u := newUser(t)
	ips := []net.IP{{127, 0, 0, 1}, {127, 0, 0, 2}, {127, 0, 0, 3}}
	u.writeFleetCertificate(ips...)
	u.write("web.yaml", fmt.Sprintf("tls_server_config: {cert_file: cert.pem, key_file: key.pem, client_ca_file: cert.pem, client_auth_type: RequireAndVerifyClientCert}\nbasic_auth_users: {harness: %q}\n", fleetPasswordHash))
	access := []string{"--daemon-ca-file", "cert.pem", "--daemon-cert-file", "cert.pem", "--daemon-key-file", "key.pem", "--daemon-basic-auth-file", u.write("auth", "harness:"+fleetPassword)}
	var hosts []*servedHost
	for i, ip := range ips {
		hosts = append(hosts, u.tlsHost(fmt.Sprint("gpu", i+1), ip, access))
	}
	begin := []string{"begin", "c", "--daemon", hosts[0].address, "--daemon", hosts[1].address, "--daemon", "third=" + hosts[2].address}
	u.cellmeter(begin...).exits(1, "--daemon-ca-file")
	u.cellmeter(slices.Concat(begin, access[:6])...).exits(1, "401", "--daemon-basic-auth-file")
	u.cellmeter(slices.Concat(begin, access, []string{"--results", "r.jsonl", "--attach", "web.yaml", "--phase", "measured", "--label", "arm=a"})...).exits(0)

	hosts[0].finish(1)
	u.cellmeter("mark", "c", "measured").exits(0)
	for i, h := range hosts {
		h.finish(2 * (i + 1))
	}
	u.write("r.jsonl", resultLines(11))
	u.holdsNoPassword()
	u.cellmeter("end", "c", "--expect", "requests=11", "--format", "json").exits(0).holds(`{"valid": true, "findings": [], "labels": {"arm": "a"},
		"metrics": {"requests": {"status": "measured", "value": 12}, "e2e_ms": {"status": "measured"}},
		"expectations": [{"counted": 11, "outcome": "matched"}, {"counted": 1100}, {"counted": 110}, {"counted": 0}],
		"phases": [{"label": "unmarked", "metrics": {"requests": {"value": 1}}}, {"label": "measured", "metrics": {"requests": {"value": 11}}}],
		"engines": {"gpu1/vllm": {"metrics": {"requests": {"value": 2}}}, "gpu2/vllm": {"metrics": {"requests": {"value": 4}}}, "third/vllm": {"metrics": {"requests": {"value": 6}}}}}`)
	u.outHolds("c")
	u.holdsNoPassword()
	scripted.Holds(t, u.summary("c/hosts/gpu2"), `{"valid": true, "metrics": {"requests": {"value": 4}}}`)
	u.cellmeter("verify", "cells", "--format", "json").exits(0).holds(`{"cells": [{"cell": "c", "outcome": "verified"}]}`)
	u.write("cells/c/hosts/third/engines/vllm/last.prom", "changed")
	u.cellmeter("verify", "cells").exits(1)
}

func (u *user) holdsNoPassword() {
	u.t.Helper()
	if err := fs.WalkDir(os.DirFS(u.dir), "cells", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && bytes.Contains(u.read(path), []byte(fleetPassword)) {
			u.t.Errorf("%s holds the password", path)
		}
		return err
	}); err != nil {
		u.t.Fatal(err)
	}
}

func (u *user) twoHosts(first, second *scripted.Engine) (a, b *servedHost, flags []string) {
	a, b = u.socketHost("a", first), u.socketHost("b", second)
	return a, b, []string{"--daemon", a.address, "--daemon", b.address}
}

func TestFleetKeepsTheOthersWhenAHostIsLost(t *testing.T) {
	u := newUser(t)
	a, b, daemons := u.twoHosts(u.freshEngine(), u.freshEngine())
	u.cellmeter(append([]string{"begin", "c"}, daemons...)...).exits(0)
	a.finish(3)
	b.kill()
	u.cellmeter("end", "c", "--daemon-timeout", "2s", "--format", "json").exits(3).holds(`{"valid": false,
		"findings": [{"code": "engine_lost", "engine": "b/vllm"}], "metrics": {"requests": {"status": "partial", "value": 3}}}`)
	scripted.Holds(t, u.summary("c/hosts/a"), `{"valid": true}`)
	u.cellmeter("verify", "cells").exits(0)
}

func TestFleetKeepsTheOthersWhenAHostCannotRecoverItsCell(t *testing.T) {
	u := newUser(t)
	a, b, daemons := u.twoHosts(u.freshEngine(), u.freshEngine())
	u.cellmeter(append([]string{"begin", "c"}, daemons...)...).exits(0)
	a.finish(3)
	b.kill()
	u.write("state-b/cells/c/1/c/readings.jsonl.zst", "damaged")
	b.start()
	u.cellmeter("end", "c", "--format", "json").exits(3).holds(`{
		"findings": [{"code": "engine_lost", "engine": "b/vllm"}], "metrics": {"requests": {"status": "partial", "value": 3}}}`)
}

func TestFleetCellEndedElsewhereKeepsItsLabelsAndPhase(t *testing.T) {
	u := newUser(t)
	_, _, daemons := u.twoHosts(u.freshEngine(), u.freshEngine())
	u.cellmeter(append([]string{"begin", "c", "--label", "arm=a", "--label", "rep=1", "--phase", "measured"}, daemons...)...).exits(0)
	u.cellmeter("mark", "c", "measured").exits(0)
	u.cellmeter(append([]string{"end", "c", "--out", "elsewhere", "--label", "rep=2", "--format", "json"}, daemons...)...).
		exits(0).holds(`{"labels": {"arm": "a", "rep": "2"}, "phase": "measured"}`)
}

func TestFleetSaysWhenAHostMissedAMark(t *testing.T) {
	u := newUser(t)
	a, b, daemons := u.twoHosts(u.freshEngine(), u.freshEngine())
	p := u.startRun("c", daemons, "echo ready; cat")
	b.kill()
	u.cellmeter("mark", "c", "measured", "--daemon-timeout", "2s").exits(1, "does not answer")
	a.finish(3)
	b.start()
	p.wait().exits(3, `b: the mark "measured"`)
	scripted.Holds(t, u.summary("c"), `{"metrics": {"requests": {"status": "measured"}}, "phases": [{"metrics": {"requests": {"status": "partial", "value": 3}}}]}`)
}

func TestFleetAbortsWhenAHostCannotBegin(t *testing.T) {
	u := newUser(t)
	a, b, daemons := u.twoHosts(u.freshEngine(), u.freshEngine())
	b.engine.Intercept(scripted.HangUp)
	r := u.cellmeter(slices.Concat([]string{"run", "c"}, daemons, []string{"--", "echo", "ran"})...).exits(1, b.address, "cannot scrape")
	if r.stdout != "" {
		t.Error("the command ran")
	}
	u.outHolds()
	u.cellmeter("list", "--daemon", a.address, "--format", "json").exits(0).holds(`[{"cell": "c", "state": "finished"}]`)
	b.engine.Intercept(nil)
	u.cellmeter(slices.Concat([]string{"run", "c"}, daemons, []string{"--", "true"})...).exits(0)
}

func TestFleetCountsAnEngineOfTwoDaemonsOnce(t *testing.T) {
	u := newUser(t)
	engine := u.freshEngine()
	a, _, daemons := u.twoHosts(engine, engine)
	u.record("c", daemons, func() { a.finish(10) }).exits(3)
	scripted.Holds(t, u.summary("c"), `{"findings": [{"code": "duplicate_engine", "engine": "b/vllm"}], "metrics": {"requests": {"value": 10}}}`)
}

func TestFleetCellIsReportedAsOne(t *testing.T) {
	u := newUser(t)
	a, b, daemons := u.twoHosts(u.freshEngine(), u.freshEngine())
	u.record("c", daemons, func() { a.finish(3); b.finish(4) }).exits(0)
	for _, format := range []string{"json", "openmetrics", "html"} {
		r := u.cellmeter("report", "cells", "--format", format).exits(0)
		if r.stderr != "" || format != "html" && !strings.Contains(r.stdout, "b/vllm") {
			t.Errorf("%s lacks an engine, or warns: %s", format, r.stderr)
		}
	}
}
