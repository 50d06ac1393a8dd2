package testrig

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"
)

const startTimeout = 2 * time.Minute

// Server is a child process that serves HTTP on a loopback port until the test ends.
type Server struct {
	tb        testing.TB
	command   func(port string) *exec.Cmd
	port      string
	readyPath string
	logPath   string
	process   *os.Process
	exited    chan struct{}
}

// StartServer runs command on a free port and waits until readyPath answers 200.
func StartServer(tb testing.TB, readyPath string, command func(port string) *exec.Cmd) *Server {
	tb.Helper()
	s := &Server{tb: tb, command: command, port: freePort(tb), readyPath: readyPath, logPath: filepath.Join(tb.TempDir(), "server.log")}
	s.start()
	return s
}

// URL returns the server's address, such as http://127.0.0.1:41873.
func (s *Server) URL() string { return "http://127.0.0.1:" + s.port }

// PID returns the id of the latest process.
func (s *Server) PID() int { return s.process.Pid }

// LogPath returns the file that holds stdout and stderr, over all starts.
func (s *Server) LogPath() string { return s.logPath }

// Kill ends the process with SIGKILL, unless it has ended, and waits for it.
func (s *Server) Kill() {
	_ = s.process.Kill()
	<-s.exited
}

// Restart kills the process and starts another on the same port.
func (s *Server) Restart() {
	s.tb.Helper()
	s.Kill()
	s.start()
}

func (s *Server) start() {
	s.tb.Helper()
	log, err := os.OpenFile(s.logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		s.tb.Fatal(err)
	}
	defer log.Close()
	cmd := s.command(s.port)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} // a test that times out runs no cleanup
	if err := cmd.Start(); err != nil {
		s.tb.Fatal(err)
	}
	exited := make(chan struct{})
	s.process, s.exited = cmd.Process, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	s.tb.Cleanup(s.Kill)

	for deadline := time.Now().Add(startTimeout); !s.ready(); {
		select {
		case <-exited:
			s.tb.Fatalf("%s ended with %v:\n%s", cmd.Path, cmd.ProcessState, s.Log())
		case now := <-time.After(10 * time.Millisecond):
			if now.After(deadline) {
				s.tb.Fatalf("%s was not ready after %v:\n%s", cmd.Path, startTimeout, s.Log())
			}
		}
	}
}

func (s *Server) ready() bool {
	client := http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	resp, err := client.Get(s.URL() + s.readyPath)
	if err != nil {
		return false
	}
	resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}

// Log returns what the file at LogPath holds, or why it cannot be read.
func (s *Server) Log() string {
	text, err := os.ReadFile(s.logPath)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

func freePort(tb testing.TB) string {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}
