package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

func paragraph(format string, args ...any) { fmt.Printf(format+"\n\n", args...) }

// header starts a table with a column of names, and columns of figures.
func header(name string, figures ...string) {
	row(append([]string{name}, figures...)...)
	fmt.Println("| --- |" + strings.Repeat(" ---: |", len(figures)))
}

func row(cells ...string) { fmt.Println("|", strings.Join(cells, " | "), "|") }

func endTable() { fmt.Println() }

// figure prints three significant digits, or the whole number if that has more.
func figure(x float64) string {
	if x == 0 || math.Abs(x) >= 100 {
		return count(int(math.Round(x)))
	}
	return strconv.FormatFloat(x, 'f', 2-int(math.Floor(math.Log10(math.Abs(x)))), 64)
}

func count(n int) string                       { return humanize.Comma(int64(n)) }
func milliseconds(d time.Duration) string      { return figure(d.Seconds()*1e3) + " ms" }
func mebibytes(n int64) string                 { return figure(float64(n)/(1<<20)) + " MiB" }
func ratio(a, b time.Duration) string          { return fmt.Sprintf("%.2f", float64(a)/float64(b)) }
func percent(part, whole time.Duration) string { return figure(100*float64(part)/float64(whole)) + "%" }
func kilobytes(n int) string                   { return figure(float64(n)/1e3) + " kB" }

func shortTime(d time.Duration) string {
	if d < time.Millisecond {
		return figure(d.Seconds()*1e6) + " µs"
	}
	return milliseconds(d)
}
