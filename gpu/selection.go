package gpu

import (
	"fmt"
	"regexp"
	"strings"

	"cellmeter/delta"
)

type selectionMode int

const (
	engineDevices selectionMode = iota
	allDevices
	noDevices
	listedDevices
)

// Selection says which devices to monitor. The zero value means those that the engines use,
// or all when that cannot be told.
type Selection struct {
	mode  selectionMode
	names []deviceName
}

// Automatic reports whether s is the zero value.
func (s Selection) Automatic() bool { return s.mode == engineDevices }

// deviceName is a card's index ("0"), a MIG slice's ("0:1"), or a UUID or the start of one.
type deviceName string

var deviceNamePattern = regexp.MustCompile(`^(?i:(0|[1-9]\d*)(:(0|[1-9]\d*))?|(GPU|MIG)-[\w/-]+)$`)

// ParseSelection reads the value of --gpu: "" or auto, all, none, or indices and UUIDs separated by commas.
func ParseSelection(text string) (Selection, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "", "auto":
		return Selection{}, nil
	case "all":
		return Selection{mode: allDevices}, nil
	case "none":
		return Selection{mode: noDevices}, nil
	}
	selection := Selection{mode: listedDevices}
	for name := range strings.SplitSeq(text, ",") {
		name = strings.TrimSpace(name)
		if !deviceNamePattern.MatchString(name) {
			return Selection{}, fmt.Errorf("%q is not a GPU: give all, none, or a list of indices (0, or 0:1 for a MIG slice) and UUIDs (GPU-… or MIG-…)", name)
		}
		selection.names = append(selection.names, deviceName(name))
	}
	return selection, nil
}

func (n deviceName) isUUID() bool { return n[0] > '9' }

// mayBeOn reports whether n could name a device of the card with this index, when nothing else is known of it.
func (n deviceName) mayBeOn(index int) bool {
	cardIndex, _, _ := strings.Cut(string(n), ":")
	return n.isUUID() || cardIndex == fmt.Sprint(index)
}

// match returns the UUID by which n names d, its own or its card's, or "" when n does not name it.
func (n deviceName) match(d delta.GPUDevice) string {
	cardUUID := d.UUID
	if d.Slice != nil {
		cardUUID = d.Slice.CardUUID
	}
	begins := func(uuid string) bool { return strings.HasPrefix(strings.ToLower(uuid), strings.ToLower(string(n))) }
	switch {
	case string(n) == fmt.Sprint(d.Index), begins(cardUUID):
		return cardUUID
	case "GPU "+string(n) == d.String(), begins(d.UUID):
		return d.UUID
	}
	return ""
}
