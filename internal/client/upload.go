package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"cellmeter/delta"
	"cellmeter/internal/api"
	"cellmeter/internal/evidence"
	"cellmeter/internal/results"
)

// upload is one of the caller's files, and why the daemon does not have it.
type upload struct {
	route        api.Route
	folder, path string
	err          error
}

type uploads []upload

// uploadAll fails only where another try can do better, so that the cell is not ended without a file that it could have had.
func (c *Cell) uploadAll(ctx context.Context, h *host) (files uploads, _ error) {
	if c.Results != "" {
		path, err := results.Find(c.Results, c.name, c.BeganAt)
		files = append(files, upload{route: api.RouteResults, folder: evidence.ResultsFolder, path: path, err: err})
	}
	for _, path := range c.Attach {
		files = append(files, upload{route: api.RouteAttach, folder: evidence.AttachmentsFolder, path: path})
	}
	if len(files) == 0 {
		return nil, nil
	}
	if err := c.call(ctx, h, api.RouteStop, api.Stop{}, nil); err != nil && !hasCode(err, api.Ended) {
		return nil, err
	}
	for i, file := range files {
		if file.err != nil {
			continue
		}
		err := c.upload(ctx, h, file)
		if isUnreachable(err) || hasCode(err, api.DiskFull) {
			return nil, err
		}
		files[i].err = err
	}
	return files, nil
}

func (c *Cell) upload(ctx context.Context, h *host, u upload) error {
	info, err := os.Stat(u.path)
	if err != nil {
		return err
	} else if !info.Mode().IsRegular() { // a retry must be able to read it again
		return fmt.Errorf("%s is not a regular file", u.path)
	}
	file, err := os.Open(u.path)
	if err != nil {
		return err
	}
	defer file.Close()
	r := request{
		route: u.route, path: u.route.Path(c.name, h.Recording, filepath.Base(u.path)), size: info.Size(),
		body: func() io.Reader { return io.NewSectionReader(file, 0, info.Size()) }, read: discard,
	}
	if u.route == api.RouteResults {
		r.about = info.ModTime()
	}
	return h.daemon.do(ctx, r)
}

func (files uploads) resultsError() string {
	if len(files) == 0 || files[0].route != api.RouteResults || files[0].err == nil {
		return ""
	}
	return files[0].err.Error()
}

// missingFrom names the files that a finished cell neither has, from any try, nor has a finding about.
func (files uploads) missingFrom(summary *delta.Summary) (lacks error) {
	hasFinding := slices.ContainsFunc(summary.Findings, func(f delta.Finding) bool { return f.Code == delta.BadResults })
	for _, file := range files {
		stored := filepath.Join(file.folder, filepath.Base(file.path))
		switch {
		case file.err == nil || slices.ContainsFunc(summary.Evidence, func(f delta.EvidenceFile) bool { return f.Path == stored }):
		case file.route == api.RouteAttach:
			lacks = errors.Join(lacks, evidence.MissingAttachment(file.err))
		case !hasFinding:
			lacks = errors.Join(lacks, fmt.Errorf("the cell is stored without its results: %w", file.err))
		}
	}
	return lacks
}
