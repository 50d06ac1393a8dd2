// Command bench measures the cellmeter binary and prints Markdown tables.
//
//	go run ./bench [-quick] [-seconds N] [-binary FILE] [NAME...]
//
// It talks only to loopback servers that it started. It asserts nothing about
// speed, and fails when a measurement is void.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// No measurement may take longer than this, beyond the time that -seconds asks for.
const timeLimit = 25 * time.Minute

type measurement struct {
	name, title string
	measure     func(*bench)
}

var measurements = []measurement{
	{"peers", "Beside Prometheus and vmagent", measurePeers},
	{"recorder", "The whole recorder", measureRecorder},
	{"engine", "The cost to a Python engine", measureEngine},
	{"vllm", "Inter-token latency of vLLM, observed and not", measureVLLM},
	{"llama", "Throughput of llama-server, observed and not", measureLlama},
	{"commands", "Commands", measureCommands},
	{"daemon", "The daemon", measureDaemon},
	{"scale", "Growth with the input", measureScale},
}

type options struct {
	binary  string
	seconds int
	quick   bool
}

// window returns how long a measurement watches, given how long it usually does.
func (o options) window(usual time.Duration) time.Duration {
	if o.seconds > 0 {
		return time.Duration(o.seconds) * time.Second
	}
	return choose(o, usual, 3*time.Second)
}

func choose[T any](o options, full, quick T) T {
	if o.quick {
		return quick
	}
	return full
}

func main() {
	var o options
	flag.StringVar(&o.binary, "binary", "", "the cellmeter `FILE` to measure (default: build this checkout)")
	flag.IntVar(&o.seconds, "seconds", 0, "how long each measurement that runs in real time watches (default: its own choice)")
	flag.BoolVar(&o.quick, "quick", false, "short runs and small inputs, to see that the measurements work")
	floor := flag.String("floor", "", "be the floor `KIND` for the URL that follows; peers starts these itself")
	flag.Usage = usage
	flag.Parse()
	if *floor != "" {
		fmt.Fprintln(os.Stderr, runFloor(*floor, flag.Arg(0)))
		os.Exit(1)
	}
	chosen := slices.Clone(measurements)
	if flag.NArg() > 0 {
		chosen = nil
	}
	for _, name := range flag.Args() {
		i := slices.IndexFunc(measurements, func(m measurement) bool { return m.name == name })
		if i < 0 {
			fmt.Fprintf(os.Stderr, "bench: no measurement is called %q; flags go before the names\n", name)
			usage()
			os.Exit(2)
		}
		chosen = append(chosen, measurements[i])
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if !within(ctx, "bench", o, func(b *bench) { measureAll(b, chosen) }) {
		os.Exit(1)
	}
}

func usage() {
	fmt.Fprintln(os.Stderr, "Usage: go run ./bench [flags] [NAME...]")
	for _, m := range measurements {
		fmt.Fprintf(os.Stderr, "  %-9s %s\n", m.name, m.title)
	}
	flag.PrintDefaults()
}

func measureAll(b *bench, chosen []measurement) {
	if b.binary == "" {
		b.binary = filepath.Join(b.TempDir(), "cellmeter")
		b.output(exec.Command("go", "build", "-o", b.binary, "cellmeter/cmd/cellmeter"))
	}
	printHardware(b)
	for _, m := range chosen {
		fmt.Printf("## %s\n\n", m.title)
		paragraph("`go run ./bench %s`", strings.Join(append(b.flags(), m.name), " "))
		start := time.Now()
		ctx, cancel := context.WithTimeout(b.ctx, timeLimit+4*b.window(0))
		if !within(ctx, m.name, b.options, m.measure) {
			b.Errorf("%s is void", m.name)
		}
		cancel()
		b.must(b.ctx.Err())
		fmt.Fprintf(os.Stderr, "%s took %v\n", m.name, time.Since(start).Round(time.Second))
	}
}

// flags returns those that change the figures.
func (o options) flags() (flags []string) {
	if o.quick {
		flags = append(flags, "-quick")
	}
	if o.seconds > 0 {
		flags = append(flags, fmt.Sprint("-seconds ", o.seconds))
	}
	return flags
}

func printHardware(b *bench) {
	proc, err := procfs.NewDefaultFS()
	b.must(err)
	cpus, err := proc.CPUInfo()
	b.must(err)
	memory, err := proc.Meminfo()
	b.must(err)
	load, err := proc.LoadAvg()
	b.must(err)
	paragraph("Hardware: %s, %d logical CPUs, %.0f GiB, %s, %s. Load average at the start: %.2f.",
		cpus[0].ModelName, runtime.NumCPU(), float64(*memory.MemTotalBytes)/(1<<30),
		b.output(exec.Command("uname", "-srm")), runtime.Version(), load.Load1)
}
