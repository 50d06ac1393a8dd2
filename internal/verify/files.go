package verify

import (
	"io/fs"
	"os"
	"path/filepath"

	"cellmeter/delta"
)

func irregularFiles(dir string) (found []Problem, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !entry.Type().IsRegular() {
			found = append(found, problem(Irregular, path, "it is a link or a special file, which no cell holds"))
		}
		return err
	})
	return found, err
}

// compareFiles sets the summary's list against the folder's. It opens no path that the summary gives.
func compareFiles(listed, found []delta.EvidenceFile) (problems []Problem) {
	// JSON stores a name's invalid UTF-8 as this conversion does.
	asStored := func(path string) string { return string([]rune(path)) }
	present, seen := map[string]delta.EvidenceFile{}, map[string]bool{}
	for _, file := range found {
		present[asStored(file.Path)] = file
	}
	for _, want := range listed {
		switch got, exists := present[want.Path]; {
		case !filepath.IsLocal(want.Path):
			problems = append(problems, problem(Outside, want.Path, "the summary lists a path that is not within the cell"))
		case seen[want.Path]:
			problems = append(problems, problem(Inconsistent, want.Path, "the summary lists it twice"))
		case !exists:
			problems = append(problems, problem(Missing, want.Path, "the summary lists it, and it is not there"))
		case got.Bytes != want.Bytes:
			problems = append(problems, problem(Changed, want.Path, "it has %d bytes, and the summary says %d", got.Bytes, want.Bytes))
		case got.SHA256 != want.SHA256:
			problems = append(problems, problem(Changed, want.Path, "its SHA-256 is %s, and the summary says %.64s", got.SHA256, want.SHA256))
		}
		seen[want.Path] = true
	}
	for _, file := range found {
		if !seen[asStored(file.Path)] {
			problems = append(problems, problem(Unlisted, file.Path, "the summary does not list it"))
		}
	}
	return problems
}
