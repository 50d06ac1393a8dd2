// Victim is a stand-in engine for the guest test. It serves vLLM's metric names
// and runs out of memory on request.
//
//	victim serve ADDRESS
//	victim ask ADDRESS ACTION   have the server work, spike, exit, oom, child-oom or gpu-oom
//	victim eat                  take memory until killed
package main

import (
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
	"golang.org/x/sys/unix"
)

const (
	spikeBytes = 16 << 20
	mostBytes  = 128 << 20 // well over any limit that the test sets
)

const page = `# TYPE process_start_time_seconds gauge
process_start_time_seconds %.3f
# TYPE vllm:num_requests_running gauge
vllm:num_requests_running 0
# TYPE vllm:num_requests_waiting gauge
vllm:num_requests_waiting 0
# TYPE vllm:num_preemptions_total counter
vllm:num_preemptions_total 0
# TYPE vllm:request_success_total counter
vllm:request_success_total{finished_reason="stop"} %d
`

func main() {
	switch args := os.Args[1:]; {
	case len(args) == 2 && args[0] == "serve":
		log.Fatal(serve(args[1]))
	case len(args) == 3 && args[0] == "ask":
		if err := ask(args[1], args[2]); err != nil {
			log.Fatal(err)
		}
	case len(args) == 1 && args[0] == "eat":
		// The kernel is to pick this process, and not the server beside it.
		if err := os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0); err != nil {
			log.Fatal(err)
		}
		touch(mostBytes)
	default:
		log.Fatal("usage: victim serve ADDRESS | ask ADDRESS ACTION | eat")
	}
}

func serve(address string) error {
	started := float64(time.Now().UnixMilli()) / 1000
	fmt.Println("vLLM API server version 0 (a stand-in)") // shows that the journal is the engine's log
	var requests atomic.Int64
	http.HandleFunc("/metrics", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, page, started, requests.Load()) })
	for action, do := range map[string]func(){
		"work":      func() { requests.Add(1) },
		"spike":     func() { touch(spikeBytes) },
		"exit":      func() { os.Exit(0) },
		"oom":       func() { touch(mostBytes) },
		"child-oom": func() { log.Print("worker: ", exec.Command(os.Args[0], "eat").Run()) },
		"gpu-oom":   func() { fmt.Println("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 512.00 MiB") },
	} {
		http.HandleFunc("/"+action, func(http.ResponseWriter, *http.Request) { do() })
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	if _, err := daemon.SdNotify(false, daemon.SdNotifyReady); err != nil {
		return err
	}
	return http.Serve(listener, nil)
}

func ask(address, action string) error {
	response, err := http.Post("http://"+address+"/"+action, "", nil)
	if err != nil {
		if action == "oom" || action == "exit" {
			return nil // the server died, as asked
		}
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(action + ": " + response.Status)
	}
	return nil
}

// touch makes size bytes resident and gives them straight back.
func touch(size int) {
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		log.Fatal(err)
	}
	for i := 0; i < size; i += os.Getpagesize() {
		memory[i] = 1
	}
	if err := unix.Munmap(memory); err != nil {
		log.Fatal(err)
	}
}
