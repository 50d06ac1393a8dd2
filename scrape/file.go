package scrape

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"strings"

	"cellmeter/delta"
	"cellmeter/internal/textfile"
)

// ParseFile parses a saved scrape, plain or gzipped. Errors name the file.
func (p *Parser) ParseFile(path string) (*delta.Page, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	page, err := p.parseSaved(bufio.NewReader(file))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return page, nil
}

func (p *Parser) parseSaved(file *bufio.Reader) (page *delta.Page, err error) {
	var content io.Reader = file
	if magic, _ := file.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		if content, err = gzip.NewReader(file); err != nil {
			return nil, err
		}
	}
	body, err := textfile.Decode(content, MaxBodyBytes)
	if err != nil {
		return nil, err
	}
	if !bytes.ContainsRune(body, '\n') {
		body = bytes.ReplaceAll(body, []byte("\r"), []byte("\n"))
	}
	if page, err = p.Parse(body); err == nil && isEmpty(page) {
		return nil, ErrEmpty
	}
	if last := bytes.Count(body, []byte("\n")) + 1; err == nil && brokenOff(body, page, last) {
		// This text could be any series, so none that is absent is taken to have started at 0.
		page.Bad = append(page.Bad, delta.BadLine{Number: last, Text: "(the file is cut short here)"})
	}
	return page, err
}

// brokenOff reports whether the last line lacks its newline and is none that a whole scrape ends with.
func brokenOff(body []byte, page *delta.Page, lastLine int) bool {
	line := string(body[bytes.LastIndexByte(body, '\n')+1:])
	unreadable := len(page.Bad) > 0 && page.Bad[len(page.Bad)-1].Number == lastLine
	return line != "" && (unreadable || strings.HasPrefix(line, "# HELP") || strings.HasPrefix("# HELP", line) || strings.HasPrefix("# TYPE ", line))
}
