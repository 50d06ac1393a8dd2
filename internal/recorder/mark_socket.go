package recorder

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
)

// markSocket names the socket in a cell's folder, by a path short enough for one.
func markSocket(folder *os.File) string { return fmt.Sprintf("/proc/self/fd/%d/.marks", folder.Fd()) }

// ServeMarks lets other processes mark the cell until stop is called. Where its
// folder cannot hold a socket, they are told that the cell is in use.
func (c *Cell) ServeMarks() (stop func()) {
	folder, err := os.Open(c.options.Dir)
	if err != nil {
		return func() {}
	}
	listener, err := net.Listen("unix", markSocket(folder))
	if err != nil {
		return func() { folder.Close() }
	}
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			serving.Go(func() { c.answerMark(ctx, conn) })
		}
	})
	return func() {
		cancel()
		listener.Close()
		serving.Wait()
		folder.Close()
	}
}

// answerMark reads a label as a JSON string, and replies with another that holds the error.
func (c *Cell) answerMark(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	var label, failure string
	if json.NewDecoder(io.LimitReader(conn, 4096)).Decode(&label) != nil {
		return
	}
	if err := c.Mark(ctx, label); err != nil {
		failure = err.Error()
	}
	_ = json.NewEncoder(conn).Encode(failure) // the caller may be gone
}

// MarkRunning marks a cell that another process is recording, and reports false if none is.
func MarkRunning(ctx context.Context, dir, label string) (running bool, err error) {
	folder, err := os.Open(dir)
	if err != nil {
		return false, nil
	}
	defer folder.Close()
	conn, err := net.Dial("unix", markSocket(folder))
	if err != nil {
		return false, nil
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	var failure string
	if err = json.NewEncoder(conn).Encode(label); err == nil {
		err = json.NewDecoder(conn).Decode(&failure)
	}
	switch {
	case err != nil:
		return true, fmt.Errorf("the recorder of %s did not confirm the mark: %w", dir, err)
	case failure != "":
		return true, errors.New(failure)
	}
	return true, nil
}
