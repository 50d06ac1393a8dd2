package scrape_test

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/textparse"
	"pgregory.net/rapid"

	"cellmeter/delta"
	"cellmeter/internal/testrig/scripted"
	"cellmeter/scrape"
)

var (
	// Keys that are prefixes of one another, or hold spaces, are the ones a shortcut could confuse.
	cleanKeys = []string{
		`a`, `a_total`, `a_total_more`, `v:a`, `a{x="1"}`, `a{x="1",y="2"}`, `a{y="2",x="1"}`, `a{x="b c"}`, `a{x="b} 3"}`,
		`a{x="q\"\\\n"}`, `a{x="é"}`, `a{x=""}`, `a{x="1",}`, `h_bucket{le="1"}`, `h_bucket{le="+Inf"}`, `h_sum`, `{"a.b",x="1"}`,
	}
	cleanValues   = []string{"0", "1", "1.0", "17", "-3.5", "1.00024e+06", "9007199254740993", "NaN", "+Inf", "-Inf", "5 1700000000"}
	cleanComments = []string{"", "# HELP a Text 1", "# a 1", "# TYPE a counter", "# TYPE a gauge", "# TYPE v:a counter", "# TYPE h untyped"}
	oddKeys       = []string{`a{x="1"`, `a{x=1}`, ` a`, `a {x="1"}`, `1a`, "a{x=\"\xff\"}", `a{}`, `a `}
	oddValues     = []string{"", "-nan", "1 2 3", "0x10", "1_0", "1e999", "one", "1\r", "\t2", `1 # {id="t"} 2`, "Infinity", "+1", ".5"}
	oddComments   = []string{"# TYPE a", "# EOF", "#TYPE a gauge", "<html>", "\x00"}
)

// editedPages draws successive bodies, each a few edits away from the one before.
func editedPages(t *rapid.T, keys, values, comments []string) (pages []string) {
	key, value := rapid.SampledFrom(keys), rapid.SampledFrom(values)
	type line struct{ key, value string }
	sample := rapid.Custom(func(t *rapid.T) line { return line{key.Draw(t, "key"), " " + value.Draw(t, "value")} })
	anyLine := rapid.OneOf(sample, sample, rapid.Map(rapid.SampledFrom(comments), func(text string) line { return line{key: text} }))
	lines := rapid.SliceOfN(anyLine, 0, 15).Draw(t, "lines")
	for range rapid.IntRange(2, 8).Draw(t, "pages") {
		for _, edit := range rapid.SliceOfN(rapid.SampledFrom([]string{"value", "appear", "vanish", "move", "replace"}), 0, 3).Draw(t, "edits") {
			at := rapid.IntRange(0, len(lines)).Draw(t, "at")
			switch {
			case edit == "appear" || at == len(lines):
				lines = slices.Insert(lines, at, anyLine.Draw(t, "line"))
			case edit == "vanish":
				lines = slices.Delete(lines, at, at+1)
			case edit == "move":
				to := rapid.IntRange(0, len(lines)-1).Draw(t, "to")
				lines[at], lines[to] = lines[to], lines[at]
			case edit == "value" && lines[at].value != "":
				lines[at].value = " " + value.Draw(t, "value")
			default:
				lines[at] = anyLine.Draw(t, "line")
			}
		}
		var page strings.Builder
		for _, l := range lines {
			page.WriteString(l.key + l.value + "\n")
		}
		pages = append(pages, page.String())
	}
	return pages
}

// freshDiffers parses body with a used parser and with a new one, and describes any difference.
func freshDiffers(used *scrape.Parser, body []byte) string {
	got, gotErr := used.Parse(body)
	want, wantErr := new(scrape.Parser).Parse(body)
	return cmp.Diff(fmt.Sprint(wantErr), fmt.Sprint(gotErr)) + cmp.Diff(want, got, cmpopts.EquateEmpty(), cmp.Transformer("text", delta.Number.String))
}

func TestIncrementalParseEqualsAFullParse(t *testing.T) {
	scripted.Check(t, func(t *rapid.T) {
		var parser scrape.Parser
		for _, page := range editedPages(t, slices.Concat(cleanKeys, oddKeys), slices.Concat(cleanValues, oddValues), slices.Concat(cleanComments, oddComments)) {
			if rapid.Bool().Draw(t, "no final newline") {
				page = strings.TrimSuffix(page, "\n")
			}
			body := []byte(page)
			if diff := freshDiffers(&parser, body); diff != "" {
				t.Fatalf("%q (-fresh +incremental):\n%s", page, diff)
			}
			clear(body) // a client reuses its buffer
		}
	})
}

func TestCleanPagesAgreeWithTextparse(t *testing.T) {
	scripted.Check(t, func(t *rapid.T) {
		var parser scrape.Parser
		for _, body := range editedPages(t, cleanKeys, cleanValues, cleanComments) {
			page, err := parser.Parse([]byte(body))
			if err != nil || len(page.Bad) > 0 {
				t.Fatalf("%q: %v, %+v", body, err, page)
			}
			var got []string
			for _, s := range page.Samples {
				pairs := []string{"__name__", s.Series.Name}
				for _, l := range s.Series.Labels {
					pairs = append(pairs, l.Name, l.Value)
				}
				got = append(got, fmt.Sprint(s.Series.Key, labels.FromStrings(pairs...), s.Value.Float64()))
			}
			want, types := byTextparse(t, body)
			if diff := cmp.Diff(want, got) + cmp.Diff(types, page.Types, cmpopts.EquateEmpty()); diff != "" {
				t.Fatalf("%q (-textparse +ours):\n%s", body, diff)
			}
		}
	})
}

func byTextparse(t *rapid.T, body string) (samples []string, types map[string]string) {
	types = map[string]string{}
	for parser := textparse.NewPromParser([]byte(body), labels.NewSymbolTable(), false); ; {
		switch entry, err := parser.Next(); {
		case errors.Is(err, io.EOF):
			return samples, types
		case err != nil:
			t.Fatalf("textparse refuses %q: %v", body, err)
		case entry == textparse.EntryType:
			name, kind := parser.Type()
			types[delta.PlainName(string(name))] = strings.Replace(string(kind), "unknown", "untyped", 1)
		case entry == textparse.EntrySeries:
			key, _, value := parser.Series()
			var set labels.Labels
			parser.Labels(&set)
			samples = append(samples, fmt.Sprint(string(key), set.WithoutEmpty(), value))
		}
	}
}

func FuzzParser(f *testing.F) {
	f.Add(scripted.VLLM{}.Page()[:600], scripted.VLLM{Running: 3}.Page()[:650])
	f.Add("# TYPE a counter\na_total 1 # {id=\"t\"} 2\n# EOF\n", "\ufeffa_total 2\r\n")
	for _, key := range slices.Concat(cleanKeys, oddKeys) {
		f.Add("# TYPE a gauge\n"+key+" 1\n", "# TYPE a gauge\n"+key+" -nan\n"+key+" 2")
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		var parser scrape.Parser
		for _, body := range []string{first, second, first} {
			if diff := freshDiffers(&parser, []byte(body)); diff != "" {
				t.Fatalf("%q (-fresh +incremental):\n%s", body, diff)
			}
		}
	})
}
