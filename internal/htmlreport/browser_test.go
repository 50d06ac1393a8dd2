package htmlreport

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"cellmeter/internal/testrig"
)

const browserPatience = 2 * time.Minute

// browser drives one tab of headless Chromium through the DevTools protocol, over pipes.
type browser struct {
	t       *testing.T
	to      *os.File
	from    *os.File
	replies *bufio.Reader
	session string
	lastID  int

	requests   []string // every URL that the page asked for
	complaints []string // exceptions, and what the policy blocked
}

type params = map[string]any

func startBrowser(t *testing.T) *browser {
	t.Helper()
	program, err := exec.LookPath("chromium")
	testrig.Require(t, "chromium", err)
	home := t.TempDir()
	command := exec.Command(program, "--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage",
		"--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir="+filepath.Join(home, "profile"))
	if os.Geteuid() == 0 {
		command.Args = append(command.Args, "--no-sandbox") // it does not start as root otherwise
	}
	commands, to, err := os.Pipe()
	must(t, err)
	from, replies, err := os.Pipe()
	must(t, err)
	command.Env, command.ExtraFiles = append(os.Environ(), "HOME="+home), []*os.File{commands, replies}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(t, command.Start())
	commands.Close()
	replies.Close()
	t.Cleanup(func() {
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
		_ = command.Wait()
		to.Close()
		from.Close()
	})

	b := &browser{t: t, to: to, from: from, replies: bufio.NewReader(from)}
	var tab struct{ TargetID, SessionID string }
	b.call("Target.createTarget", params{"url": "about:blank"}, &tab)
	b.call("Target.attachToTarget", params{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	for _, domain := range []string{"Runtime", "Log", "Network"} {
		b.call(domain+".enable", nil, nil)
	}
	b.call("Emulation.setFocusEmulationEnabled", params{"enabled": true}, nil)
	return b
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func (b *browser) call(method string, p params, result any) {
	b.t.Helper()
	b.lastID++
	request, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  params `json:"params,omitempty"`
	}{b.lastID, b.session, method, p})
	must(b.t, err)
	_, err = b.to.Write(append(request, 0))
	must(b.t, err)
	must(b.t, b.from.SetReadDeadline(time.Now().Add(browserPatience)))
	for {
		text, err := b.replies.ReadBytes(0)
		must(b.t, err)
		var m struct {
			ID            int
			Method        string
			Params        struct{ Request struct{ URL string } }
			Result, Error json.RawMessage
		}
		must(b.t, json.Unmarshal(text[:len(text)-1], &m))
		switch {
		case m.Method == "Network.requestWillBeSent":
			b.requests = append(b.requests, m.Params.Request.URL)
		case m.Method == "Runtime.exceptionThrown" || m.Method == "Log.entryAdded" && strings.Contains(string(text), `"level":"error"`):
			b.complaints = append(b.complaints, string(text))
		case m.ID != b.lastID:
		case m.Error != nil:
			b.t.Fatalf("%s: %s", method, m.Error)
		case result != nil:
			must(b.t, json.Unmarshal(m.Result, result))
			return
		default:
			return
		}
	}
}

// eval returns the value of a JavaScript expression as text, in which $ and $$ select elements.
func (b *browser) eval(expression string) string {
	b.t.Helper()
	var reply struct {
		Result struct{ Value, Description string }
	}
	const wrapper = `(async ($, $$) => String(await (%s)))((s) => document.querySelector(s), (s) => [...document.querySelectorAll(s)])`
	b.call("Runtime.evaluate", params{"expression": fmt.Sprintf(wrapper, expression), "awaitPromise": true}, &reply)
	return strings.ReplaceAll(reply.Result.Value+reply.Result.Description, "\u00a0", " ")
}

// expect waits until an expression has the wanted value.
func (b *browser) expect(expression, want string) {
	b.t.Helper()
	for deadline := time.Now().Add(browserPatience / 4); ; time.Sleep(20 * time.Millisecond) {
		got := b.eval(expression)
		if got == want {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("%s\n got %q\nwant %q\ncomplaints: %s", expression, got, want, b.complaints)
		}
	}
}

// expectTexts waits until the elements that a selector matches hold these texts.
func (b *browser) expectTexts(selector string, want ...string) {
	b.t.Helper()
	b.expect(fmt.Sprintf(`$$(%q).map((e) => e.textContent).join("|")`, selector), strings.Join(want, "|"))
}

// open loads a page afresh, and waits for it to show something.
func (b *browser) open(path, route string) {
	b.t.Helper()
	b.call("Page.navigate", params{"url": "about:blank"}, nil)
	b.call("Page.navigate", params{"url": "file://" + path + "#" + route}, nil)
	b.expect(`Boolean($("h1, [role=alert]")) && $$(".plot").length === $$("canvas").length`, "true")
}

func (b *browser) emulate(width, height int, scheme string) {
	b.call("Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}, nil)
	b.call("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
}

func (b *browser) press(keys ...string) {
	for _, key := range keys {
		text := map[string]string{"Enter": "\r"}[key]
		b.call("Input.dispatchKeyEvent", params{"type": "keyDown", "key": key, "text": text}, nil)
		b.call("Input.dispatchKeyEvent", params{"type": "keyUp", "key": key}, nil)
	}
}

// typeInSearch replaces the text of the page's search box.
func (b *browser) typeInSearch(text string) {
	b.eval(`($("[type=search]").focus(), $("[type=search]").select())`)
	b.call("Input.insertText", params{"text": text}, nil)
}

// step runs part of a test, which fails if the page throws, breaks its policy or asks for anything but itself.
func (b *browser) step(t *testing.T, name string, work func()) {
	t.Run(name, func(t *testing.T) {
		b.t, b.requests, b.complaints = t, nil, nil
		b.emulate(1280, 900, "light")
		work()
		b.eval("new Promise(requestAnimationFrame)")
		fetched := slices.DeleteFunc(b.requests, func(url string) bool {
			return strings.HasPrefix(url, "file://") && strings.HasSuffix(url, "/report.html") || url == "data:,"
		})
		if len(fetched) > 0 || len(b.complaints) > 0 {
			t.Errorf("requests: %q\ncomplaints: %s", fetched, b.complaints)
		}
	})
}
