package search

import (
	"github.com/likelock/likelock/service/model"
)

// ParseWindow finds the window of a ranking by its name.
func ParseWindow(name string) (model.SearchWindow, error) {
	for _, window := range model.SearchWindows() {
		if window.Name == name {
			return window, nil
		}
	}
	return model.SearchWindow{}, model.Invalidf("window must be 1h, 24h, 7d or all, not %.40q", name)
}
