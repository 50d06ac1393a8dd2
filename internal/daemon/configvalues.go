package daemon

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"cellmeter/internal/recorder"
)

// The kinds of value in a configuration file.
type (
	list         []string // one value or several
	count        int
	size         int64
	duration     time.Duration
	interval     time.Duration
	autoInterval time.Duration
)

// ParseDuration reads a duration such as 1.5s, 12h or 90d.
func ParseDuration(text string) (time.Duration, error) {
	if d, err := time.ParseDuration(text); err == nil && d >= 0 {
		return d, nil
	}
	d, err := model.ParseDuration(text)
	if err != nil {
		return 0, errors.New("give a duration with its unit, such as 30s, 12h or 90d")
	}
	return time.Duration(d), nil
}

func scalar[T, U ~int | ~int64](node *yaml.Node, into *T, parse func(string) (U, error)) error {
	value, err := parse(node.Value)
	if err != nil {
		return fmt.Errorf("line %d: %q: %w", node.Line, node.Value, err)
	}
	*into = T(value)
	return nil
}

func (l *list) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*l = list{node.Value}
		return nil
	}
	return node.Decode((*[]string)(l))
}

func (c *count) UnmarshalYAML(node *yaml.Node) error {
	return scalar(node, c, func(text string) (int, error) {
		if n, err := strconv.Atoi(text); err == nil && n > 0 {
			return n, nil
		}
		return 0, errors.New("give a whole number from 1, without separators")
	})
}

func (s *size) UnmarshalYAML(node *yaml.Node) error {
	return scalar(node, s, func(text string) (int64, error) {
		// The library drops commas, and would read 1,5GiB as 15.
		if n, err := humanize.ParseBytes(text); err == nil && n > 0 && n < math.MaxInt64 && !strings.Contains(text, ",") {
			return int64(n), nil
		}
		return 0, errors.New("give a size such as 512MiB or 1.5GB")
	})
}

func (d *duration) UnmarshalYAML(node *yaml.Node) error { return scalar(node, d, ParseDuration) }

func (i *interval) UnmarshalYAML(node *yaml.Node) error {
	return scalar(node, i, func(text string) (time.Duration, error) { return recorder.ParseInterval(text, false) })
}

func (i *autoInterval) UnmarshalYAML(node *yaml.Node) error {
	return scalar(node, i, func(text string) (time.Duration, error) { return recorder.ParseInterval(text, true) })
}
