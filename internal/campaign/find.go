package campaign

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cellmeter/internal/evidence"
)

// IsCell reports whether dir is the folder of a cell, finished or not.
func IsCell(dir string) bool {
	for _, name := range []string{"cell.json", "readings.jsonl.zst"} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return true
		}
	}
	// A summary can be passed on without its evidence, but other tools use that file name too.
	text, _ := os.ReadFile(filepath.Join(dir, evidence.SummaryFile))
	return bytes.Contains(text, []byte(`"`+schemaFamily))
}

const schemaFamily = "cellmeter.cell/"

type finder struct {
	seen  map[string]bool // by real path, so that links neither loop nor count a cell twice
	cells []Cell
}

// find returns the cells under dirs, named and sorted, and the folder that holds them all.
func find(dirs []string) (root string, cells []Cell, err error) {
	f := finder{seen: map[string]bool{}}
	for _, given := range dirs {
		dir, err := filepath.Abs(given)
		if err != nil {
			return "", nil, err
		}
		if info, err := os.Stat(given); err != nil {
			return "", nil, err
		} else if !info.IsDir() {
			return "", nil, fmt.Errorf("%s is a file: give a cell's folder, or a folder of cells", given)
		}
		if f.walk(dir); IsCell(dir) {
			dir = filepath.Dir(dir)
		}
		for root = cmp.Or(root, dir); !holds(root, dir); {
			root = filepath.Dir(root)
		}
	}
	name(f.cells)
	slices.SortFunc(f.cells, func(a, b Cell) int { return compareNames(a.Name, b.Name) })
	return root, f.cells, nil
}

func holds(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

func (f *finder) walk(dir string) {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil || f.seen[resolved] {
		return
	}
	f.seen[resolved] = true
	if IsCell(dir) {
		f.cells = append(f.cells, Cell{Dir: dir, Required: true})
		return
	}
	entries, err := os.ReadDir(dir)
	if err != nil && filepath.Base(dir) != "lost+found" {
		f.cells = append(f.cells, Cell{Dir: dir, Required: true}) // it may be a cell, and loading it gives the cause
	}
	// Links go last, so that a cell keeps its own name beside a link such as "latest".
	slices.SortStableFunc(entries, func(a, b os.DirEntry) int { return cmp.Compare(a.Type()&os.ModeSymlink, b.Type()&os.ModeSymlink) })
	for _, entry := range entries {
		if entry.Type().IsRegular() || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			f.walk(path)
		}
	}
}

// name calls cells by their folders. When two would share a name, all go by their path below the folder that they share.
func name(cells []Cell) {
	taken := map[string]bool{}
	var shared string
	for i, c := range cells {
		cells[i].Name = filepath.Base(c.Dir)
		taken[cells[i].Name] = true
		for shared = cmp.Or(shared, filepath.Dir(c.Dir)); !holds(shared, c.Dir); {
			shared = filepath.Dir(shared)
		}
	}
	if len(taken) == len(cells) {
		return
	}
	for i, c := range cells {
		cells[i].Name, _ = filepath.Rel(shared, c.Dir)
	}
}

// compareNames orders runs of digits by their value, so that c2 comes before c16.
func compareNames(a, b string) int {
	digits := func(s string) int { return len(s) - len(strings.TrimLeft(s, "0123456789")) }
	for x, y := a, b; x != "" && y != ""; {
		m, n := digits(x), digits(y)
		if m == 0 || n == 0 {
			m, n = 1, 1
		}
		p, q := x[:m], y[:n]
		if m > 1 || n > 1 {
			p, q = strings.TrimLeft(p, "0"), strings.TrimLeft(q, "0")
		}
		if order := cmp.Or(cmp.Compare(len(p), len(q)), cmp.Compare(p, q)); order != 0 {
			return order
		}
		x, y = x[m:], y[n:]
	}
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}
