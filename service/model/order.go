package model

// Order is how a list of targets is sorted.
type Order string

// The orders. Counts go highest first, and ties by id.
const (
	ByID    Order = "id"
	ByLikes Order = "likes"
	ByViews Order = "views"
)

// Rank is the number that o sorts state by.
func (o Order) Rank(state State) int64 {
	switch o {
	case ByLikes:
		return state.Likes
	case ByViews:
		return state.Views
	default:
		return 0
	}
}
