package e2e

import (
	"os"
	"strings"
	"testing"

	"cellmeter/internal/testrig/cells"
)

func TestVerifyNamesChangedEvidenceAndEditedSummaries(t *testing.T) {
	u := newUser(t)
	u.cellmeter("demo").exits(0)
	u.cellmeter("verify", "cells", "--format", "json").exits(0).holds(`{"passed": true, "cells": [{"outcome": "verified"}, {"outcome": "verified"}]}`)

	const stream, summary = "cells/demo-calm/engines/engine/scrapes.prom.zst", "cells/demo-overloaded/summary.json"
	scrapes := u.read(stream)
	scrapes[len(scrapes)/2] ^= 1
	u.write(stream, string(scrapes))
	u.write(summary, strings.Replace(string(u.read(summary)), `"valid": true`, `"valid": false`, 1))
	text := u.cellmeter("verify", "cells").exits(1).stdout
	for _, want := range []string{
		"demo-calm: FAILED\n  changed engines/engine/scrapes.prom.zst: ",
		"demo-overloaded: FAILED\n  field .valid: stored false, derived true\n",
		"0 of 2 cells passed",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

func TestVerifyOfAKilledCellBeforeAndAfterEnd(t *testing.T) {
	u := newUser(t)
	cells.Write(t, u.path("cells"), cells.Script{Name: "killed", Killed: true})
	u.cellmeter("verify", "cells", "--format", "json").exits(1).holds(`{"passed": false, "cells": [{"outcome": "no_summary"}]}`)
	u.cellmeter("end", "killed").exits(3)
	u.cellmeter("verify", "cells/killed").exits(0)
}

func TestVerifyOfNothingDoesNotPass(t *testing.T) {
	u := newUser(t)
	if err := os.Mkdir(u.path("empty"), 0o700); err != nil {
		t.Fatal(err)
	}
	u.cellmeter("verify", "empty").exits(1, "no cell")
	u.cellmeter("verify").exits(2)
}
