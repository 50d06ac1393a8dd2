package campaign_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cellmeter/internal/campaign"
	"cellmeter/internal/testrig"
)

func plan(t *testing.T, text string) campaign.Options {
	path := filepath.Join(t.TempDir(), "plan")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return campaign.Options{Plan: path}
}

func TestPlansAsPeopleSaveThem(t *testing.T) {
	root := folder(t, "a", "b", "x")
	for name, text := range map[string]string{
		"lines":     "b\nc\na\n",
		"untidy":    "\ufeff# the matrix\r\n  b \r\n\r\n./c/\t\r\na  # the baseline\r\nb\r\n",
		"old Mac":   "b\rc\ra",
		"UTF-16":    "\xff\xfeb\x00\n\x00c\x00\n\x00a\x00",
		"list":      "\ufeff [\"b\", \"c\",\n \"a\"]\n",
		"pasted":    "```json\n// the matrix\n[\"b\", \"c\", \"a\"]\n```\n",
		"plan":      `{"required_cells": ["b", "c", "a"]}`,
		"document":  `{"metrics_coverage": {"required_cells": ["b", "c", "a"], "cells": {}}}`,
		"full path": root + "/b\nc\na",
	} {
		t.Run(name, func(t *testing.T) {
			c := load(t, plan(t, text), root)
			c.Cells[0].Name = filepath.Base(c.Cells[0].Name)
			listed(t, c, "b c:missing a x+")
		})
	}
}

func TestPlanNamesCellsByTheEndOfTheirPath(t *testing.T) {
	listed(t, load(t, plan(t, "base/c1\nnew/c1"), folder(t, "base/c1", "base/xc1")), "base/c1 new/c1:missing xc1+")
	listed(t, load(t, plan(t, "e\u0301"), folder(t, "\u00e9")), "e\u0301")
	listed(t, load(t, plan(t, "c1"), t.TempDir()), "c1:missing")
}

func TestBadPlans(t *testing.T) {
	root := folder(t, "base/c1", "new/c1")
	for text, want := range map[string]string{
		"c1":               `"c1" could be base/c1 or new/c1`,
		"# nothing\n":      "lists no cell",
		`{"cells": 1}`:     "lists no cell",
		"[\"a\",\n\"b\",]": "line 2 is not JSON",
		`[{"name": "a"}]`:  "list of strings",
		`["a", null]`:      "entry 2",
		"caf\xe9":          "UTF-8",
		"a\x00\n\x00b\x00": "UTF-8",
	} {
		if _, err := campaign.Load([]string{root}, plan(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestARealAnvilDocumentIsAPlan(t *testing.T) {
	c := load(t, campaign.Options{Plan: testrig.Shared(t, "reference", "serving-comparison.json")}, folder(t, "baseline-natural-ctx40960-c4"))
	if len(c.Cells) != 4 || c.Count(campaign.Missing) != 3 || c.Cells[0].State != campaign.Accepted {
		t.Errorf("got %+v", c.Cells)
	}
}
