package search

import (
	searchrepo "github.com/likelock/likelock/repository/search"
	"github.com/likelock/likelock/service/model"
)

// ParseWindow finds the window of a ranking by its name.
func ParseWindow(name string) (searchrepo.Window, error) {
	for _, window := range searchrepo.Windows() {
		if window.Name == name {
			return window, nil
		}
	}
	return searchrepo.Window{}, model.Invalidf("window must be 1h, 24h, 7d or all, not %.40q", name)
}
