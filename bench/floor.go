package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

// runFloor fetches a page at each interval and does nothing with it, until something fails.
func runFloor(kind, address string) error {
	get := func() (*http.Response, error) { return http.Get("http://" + address + "/metrics") }
	if kind == "raw" {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		request, replies := fmt.Appendf(nil, "GET /metrics HTTP/1.1\r\nHost: %s\r\n\r\n", address), bufio.NewReader(conn)
		get = func() (*http.Response, error) {
			if _, err := conn.Write(request); err != nil {
				return nil, err
			}
			return http.ReadResponse(replies, nil)
		}
	}
	body := make([]byte, 1<<20)
	for ticks := time.Tick(scrapeInterval); ; <-ticks {
		reply, err := get()
		if err != nil {
			return err
		}
		_, err = io.ReadFull(reply.Body, body[:reply.ContentLength])
		if reply.Body.Close(); err != nil {
			return err
		}
	}
}
