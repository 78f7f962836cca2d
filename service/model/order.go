package model

// Order is how a list of targets is sorted. In a list of any kind it may also be
// the name of a reaction, and "likes" is then no more than that.
type Order string

// The orders. Counts go highest first, and ties by id.
const (
	ByID    Order = ""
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
